#pragma once

#include <optional>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/io/arrays/array.h>
#include <hindsight/io/stored/graph_source.h>

// The parts of a dataset, from arrays of any dtype. Errors name the array and the value.

namespace hindsight {

/// `value` as one of the ids 0 to `count - 1`. `where` names the file for the InputError.
NodeId to_node_id(double value, NodeId count, const std::string& where);

/// The most nodes to believe of a graph that has only edges to show for them.
int64_t most_plausible_nodes(int64_t edges);

/// The node count of a graph that has only `edges` to tell it: the largest id plus one.
NodeId count_nodes_in_edges(const Array& edges);

/// From `edges`, (2, E) or (E, 2), and `weights`, (E).
EdgeStream stream_edges(const Array& edges, const std::optional<Array>& weights, NodeId num_nodes);

/// From (E, 2) alone.
EdgeStream stream_edge_rows(const Array& pairs, const std::optional<Array>& weights,
                            NodeId num_nodes);

/// choose_bases for the features `x`, which must not be empty.
std::vector<double> choose_array_bases(const Array& x, const LoadOptions& options);

/// From (N) or (N, width), less any `bases`.
FeatureStream stream_features(const Array& x, std::vector<double> bases = {});

/// K for masks of shape (K, N) or (N, K), and otherwise 1.
int64_t count_node_sets(const Array& nodes, NodeId num_nodes);

/// From a list of ids, kept in its order, or from a mask with an entry per node. Of several masks
/// it takes number `which`.
std::vector<NodeId> read_node_set(const Array& nodes, NodeId num_nodes, const Reporter& reporter,
                                  int64_t which = 0);

}  // namespace hindsight
