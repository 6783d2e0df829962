#include <algorithm>

#include <hindsight/core/budget.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/partitioner.h>
#include <hindsight/partition/streaming.h>

namespace hindsight {
namespace {

// A block of edges as it is read, and the code and stacks that a first call touches.
constexpr int64_t kReadingBytes = 16 * kMiB;

// Each node's part, its two ids and a flag.
int64_t numbering_bytes(int64_t nodes, int64_t parts) { return (13 * nodes) + (16 * parts); }

int64_t metis_bytes(int64_t nodes, EdgeId edges) { return (100 * nodes) + (60 * edges); }

int64_t streaming_bytes(int64_t nodes, EdgeId edges, int64_t parts) {
  const CoarseLimits limits = coarse_limits(nodes, parts);
  return (20 * nodes) +
         metis_bytes(std::min(nodes, limits.nodes), std::min(edges, 2 * limits.edges));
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
  return kReadingBytes + std::max(cutting, numbering_bytes(nodes, parts));
}

Partitioner choose_partitioner(int64_t nodes, EdgeId edges, int64_t parts, int64_t memory) {
  const bool fits = partition_bytes(Partitioner::kMetis, nodes, edges, parts) <= memory;
  return fits && metis_can_index(edges) ? Partitioner::kMetis : Partitioner::kStreaming;
}

}  // namespace hindsight
