#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

std::vector<NodeId> labeled_nodes(const Labels& labels);
std::vector<NodeId> labeled_nodes(const Dataset& data);

/// Splits the labelled nodes 60/20/20, or 80/20/0 if `data` has a separate test graph, whatever
/// their classes. For generated graphs, whose classes are all large.
Splits draw_splits(const Dataset& data, uint64_t seed);

/// Turns the splits that a reader found into ones to train with: sorted, labelled, without repeats,
/// and drawn or completed where they are missing. A drawn split keeps each class's share. The
/// separate graphs must be attached already. Throws InputError if given splits overlap.
void settle_splits(GraphSource& data, uint64_t seed, const LoadOptions& options);

}  // namespace hindsight
