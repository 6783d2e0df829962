#pragma once

#include <cstdint>
#include <span>

#include <hindsight/core/graph.h>
#include <hindsight/io/dataset.h>

// The checks of validate on features, weights and attributes. They do not name the graph.

namespace hindsight {

/// Whether `count` values are `rows` rows of `width`.
bool fills_table(int64_t count, NodeId rows, int64_t width);

/// `user_ids` has an entry per row, or none if rows go by the user's ids.
void validate_finite(const Features& x, std::span<const NodeId> user_ids);
/// Of the attributes.
void validate_finite(const EdgeChunk& edges);

void validate_features(const Dataset& data);
void validate_edge_values(const Dataset& data);

}  // namespace hindsight
