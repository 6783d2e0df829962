#pragma once

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/prepare/prepared_run.h>

namespace hindsight {

/// What a checkpoint records of the data, with the fingerprint that a resumed run must match.
TrainedGraph describe_trained_graph(const TrainingData& data);

}  // namespace hindsight
