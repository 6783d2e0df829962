#pragma once

#include <span>
#include <string_view>

#include <hindsight/io/stored/graph_source.h>

// The checks of validate, for a graph that is never whole in RAM.

namespace hindsight {

/// Checks the id features, labels and splits, and that the separate graphs fit.
void validate_nodes(const GraphSource& source);

/// Checks that some features of the graph `name` are finite.
void validate_rows(std::string_view name, std::span<const NodeId> nodes, const Features& rows);

/// Checks that they are a row for each of `nodes`.
void validate_row_layout(std::string_view name, std::span<const NodeId> nodes,
                         const Features& rows);

/// Checks that the weights and attributes of some edges of the graph `name` are finite.
void validate_edges(std::string_view name, const EdgeChunk& edges);

}  // namespace hindsight
