#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>

#include <hindsight/core/reporter.h>
#include <hindsight/io/arrays/array.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/stored/graph_source.h>

// Edge attributes and id features, from arrays. Errors name the array and the edge or node.

namespace hindsight {

inline constexpr int64_t kMostAttributeColumns = int64_t{1} << 20;

/// So many edges' attributes make up a piece of a stream.
inline int64_t edges_per_piece(int64_t attribute_width) {
  return std::max<int64_t>(kPieceValues / std::max<int64_t>(attribute_width, 1), 1);
}

/// Cuts edges that are about to get attributes into pieces. `start` counts within `edges`.
void for_each_attribute_piece(const EdgeChunk& edges, int64_t attribute_width,
                              const std::function<void(int64_t start, EdgeChunk piece)>& visit);

/// Throws InputError unless `attributes` is (E) or (E, D).
void require_row_per_edge(const Array& attributes, EdgeId edges);

/// `edges`, each with its row of `attributes`.
EdgeStream with_attributes(EdgeStream edges, const Array& attributes);

/// Gives attributes to a graph whose edges are set. They stay in their array.
void set_edge_attributes(GraphSource& graph, const Array& attributes);

/// From integers, (N) or (N, k). Negative ones mean missing.
IdFeatures read_id_features(const Array& ids, const Reporter& reporter);

}  // namespace hindsight
