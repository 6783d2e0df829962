#pragma once

#include <functional>

#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Reads the edges once, in 8 MiB at most. The result bounds the edges that lead to any so many
/// nodes of `source`, once it is stored with `stored_edges`.
std::function<EdgeId(int64_t nodes)> most_edges_of(const GraphSource& source, EdgeId stored_edges,
                                                   const Reporter& reporter);

}  // namespace hindsight
