#pragma once

#include <hindsight/engine/trained_graph.h>
#include <hindsight/engine/training_data.h>

namespace hindsight {

/// What a checkpoint records of the data, with the fingerprint that a resumed run must match.
TrainedGraph describe_trained_graph(const TrainingData& data);

}  // namespace hindsight
