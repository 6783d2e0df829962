#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/core/budget.h>
#include <hindsight/core/parallel.h>
#include <hindsight/engine/placement.h>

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

int64_t kept_adjacency_bytes(const Placement& placement) {
  return placement.anything_on_disk() ? 0 : 64 * kMiB;
}

std::optional<int64_t> prefetched_batches(const TrainOptions& options, const Placement& placement) {
  // One thread cannot sample as fast as a GPU computes.
  if (!options.prefetch && placement.seeds > 0 && options.accelerator && !options.ranks.several())
    return std::clamp(available_cores() / 2, 1, 4);
  if (options.prefetch || !(placement.features_on_disk || placement.topology_on_disk))
    return options.prefetch;
  return 1;
}

}  // namespace hindsight
