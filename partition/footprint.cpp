#include <algorithm>

#include <hindsight/core/budget.h>
#include <hindsight/partition/footprint.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/partition.h>
#include <hindsight/partition/streaming.h>

namespace hindsight {
namespace {

// A block of edges as it is read, and the code and stacks that a first call touches.
constexpr int64_t kReadingBytes = 16 * kMiB;

// Each node's part, its two ids and a flag.
int64_t numbering_bytes(int64_t nodes, int64_t parts) { return (13 * nodes) + (16 * parts); }

// Fitted to peak resident memory. METIS keeps every level of its coarsening, and a long edge
// survives through most of them.
int64_t metis_bytes(int64_t nodes, EdgeId edges) { return (140 * nodes) + (49 * edges); }

// The larger of the two phases' worst cases. Grouping takes most if hardly any nodes join. Cutting
// takes most if the coarse graph is as large as its limits allow, and has no structure.
int64_t streaming_bytes(int64_t nodes, EdgeId edges, int64_t parts) {
  const CoarseLimits limits = coarse_limits(nodes, parts);
  const EdgeId coarse_edges = std::min(edges, 2 * limits.edges);
  const int64_t grouping = (32 * nodes) + (8 * coarse_edges);
  const int64_t cutting = (4 * nodes) + metis_bytes(std::min(nodes, limits.nodes), coarse_edges);
  return std::max(grouping, cutting);
}

}  // namespace

int64_t partition_bytes(Partitioner method, int64_t nodes, EdgeId edges, int64_t parts) {
  parts = std::clamp<int64_t>(parts, 1, std::max<int64_t>(nodes, 1));
  if (method == Partitioner::kAuto) {
    method = metis_can_index(edges) ? Partitioner::kMetis : Partitioner::kStreaming;
  }
  int64_t cutting = 0;
  if (parts > 1 && method == Partitioner::kMetis) cutting = metis_bytes(nodes, edges);
  if (parts > 1 && method == Partitioner::kStreaming)
    cutting = streaming_bytes(nodes, edges, parts);
  // Three labels, a place in an order and a tally for each node.
  if (parts > 1 && method == Partitioner::kPropagation) cutting = 24 * nodes;
  return kReadingBytes + std::max(cutting, numbering_bytes(nodes, parts));
}

Partitioner choose_partitioner(int64_t nodes, EdgeId edges, int64_t parts, int64_t memory) {
  const bool fits = partition_bytes(Partitioner::kMetis, nodes, edges, parts) <= memory;
  return fits && metis_can_index(edges) ? Partitioner::kMetis : Partitioner::kStreaming;
}

}  // namespace hindsight
