#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hindsight/partition/coarse_graph.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

/// Whether cutting `graph` into `parts` is a real choice. If not, metis_parts answers at once.
bool needs_metis(const Graph& graph, int32_t parts);

/// Each node's part, by METIS k-way. `parts` has been through usable_parts. Calls from several
/// threads take turns, because METIS keeps its random state in globals.
std::vector<int32_t> metis_parts(const Graph& graph, int32_t parts, uint64_t seed,
                                 const Reporter& reporter);

/// Each node's side, 0 or 1, in a graph that has edges. Side 0 gets `share` of the weight, and a
/// side may be `tolerance` times as heavy as it should.
std::vector<int32_t> metis_halves(const CoarseGraph& graph, double share, double tolerance,
                                  uint64_t seed);

/// Each node's part, by halving `graph` again and again with METIS: unlike one k-way call, that can
/// report progress and be stopped. No part is empty, so `parts` is at most the number of nodes. A
/// part weighs at most `most_weight` where the nodes are light enough to allow it.
std::vector<int32_t> bisect_recursively(const CoarseGraph& graph, int32_t parts,
                                        int32_t most_weight, RandomKey key,
                                        const Reporter& reporter);

bool metis_can_index(EdgeId edges);
/// Throws InputError if METIS's indices cannot count that many directed edges.
void check_metis_can_index(EdgeId edges);

/// The version and index width of METIS, on both of which its answers depend.
std::string metis_version();

}  // namespace hindsight
