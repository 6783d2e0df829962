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

/// Renumbers the `parts` in a fixed order that looks random; metis() says why.
void shuffle_parts(std::vector<int32_t>& part_of, int32_t parts);

/// As make_partition, in a shuffled order, and with a notice if some of the `parts` are empty.
Partition partition_of_metis_parts(const Graph& graph, std::vector<int32_t> part_of, int32_t parts,
                                   const Reporter& reporter);

bool metis_can_index(EdgeId edges);
/// Throws InputError if METIS's indices cannot count that many directed edges.
void check_metis_can_index(EdgeId edges);

/// The version and index width of METIS, on both of which its answers depend.
std::string metis_version();

}  // namespace hindsight
