#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <hindsight/io/arrays/array_set.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Throws InputError unless `array` has a row for each of `num_nodes` nodes.
void require_row_per_node(const Array& array, NodeId num_nodes);

/// The number of nodes, if `array` has a row for each. Throws InputError if it is empty.
NodeId count_rows(const Array& array);

// These fill in a graph whose node count is known. The edges and features stay in their arrays.
void set_edges(GraphSource& graph, const Array& edges, const std::optional<Array>& weights = {});
void set_features(GraphSource& graph, const Array& x, const LoadOptions& options);
void set_labels(GraphSource& graph, const Array& y, const LoadOptions& options);

/// Which of the `count` splits of the source `name` to take. Throws InputError if there is no such
/// split, unless the source is one of the separate graphs, whose splits are not used.
int64_t chosen_split(const std::string& name, int64_t count, const LoadOptions& options);

/// From `train_idx`, `train_mask` and the like, if there are any.
Splits read_array_splits(ArraySet& arrays, NodeId num_nodes, const LoadOptions& options);

/// Whether read_array_graph takes an array of that name.
bool names_a_graph_array(std::string_view stem);

/// The graph in `edge_index`, `x`, `y` and so on, or under the names of the heterophilous sets. Its
/// origin is left to the caller. By default the arrays tell `num_nodes`.
GraphSource read_array_graph(ArraySet arrays, const LoadOptions& options,
                             std::optional<NodeId> num_nodes = {});

}  // namespace hindsight
