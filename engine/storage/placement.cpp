#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/core/budget.h>
#include <hindsight/core/parallel.h>
#include <hindsight/engine/storage/placement.h>

namespace hindsight {

int64_t held_part(int64_t all, double share) {
  return std::llround(std::ceil(static_cast<double>(all) * share));
}

int64_t inference_scratch_width(const std::vector<int64_t>& widths) {
  int64_t scratch = 0;
  int64_t previous = 0;
  for (const int64_t width : widths) {
    scratch = std::max(scratch, width == previous ? width : width + previous);
    previous = width;
  }
  return scratch;
}

bool dropping_unshared_rows_saves(const std::vector<int64_t>& widths, int64_t shared_nodes,
                                  int64_t nodes) {
  const int64_t total = std::reduce(widths.begin(), widths.end());
  return (shared_nodes * total) + (nodes * inference_scratch_width(widths)) < nodes * total;
}

// A write to disk outlasts a layer, so there each history's push gets a buffer of its own.
int64_t pool_buffers(const HistoryOptions& options, int64_t histories) {
  if (options.pool_size != 0) return options.pool_size;
  return options.place == Place::kDisk ? std::clamp<int64_t>(2 * histories, 2, 8) : 2;
}

int64_t kept_adjacency_bytes(const TrainOptions& options, const Placement& placement) {
  if (placement.anything_on_disk()) return 0;
  // Under a budget of the user's, a larger cache could be what drives the histories to disk.
  return options.accelerator && !options.storage.memory ? 1024 * kMiB : 64 * kMiB;
}

// One thread cannot assemble batches as fast as a GPU computes them.
int64_t workers_beside_accelerator(const Ranks& ranks) {
  return std::clamp(ranks.cores() / 2, 1, 4);
}

std::optional<int64_t> prefetched_batches(const TrainOptions& options, const Placement& placement) {
  if (options.prefetch) return options.prefetch;
  const bool reads_disk = placement.features_on_disk || placement.topology_on_disk;
  // Clusters from disk wait for the disk, and each batch under way would hold its features.
  if (options.accelerator && (placement.seeds > 0 ? !options.ranks.several() : !reads_disk))
    return workers_beside_accelerator(options.ranks);
  return reads_disk || options.accelerator ? std::optional<int64_t>(1) : std::nullopt;
}

}  // namespace hindsight
