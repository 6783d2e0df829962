#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/core/budget.h>
#include <hindsight/engine/storage/placement.h>

namespace hindsight {

int64_t held_part(int64_t all, double share) {
  return std::llround(std::ceil(static_cast<double>(all) * share));
}

int64_t Sizing::held(int64_t all) const { return held_part(all, cut.node_share); }

CachePolicy unplanned(CachePolicy policy) {
  return policy == CachePolicy::kPlanned ? CachePolicy::kLfu : policy;
}

CachePolicy remote_cache_policy(const TrainOptions& options, const ReadPattern& reads) {
  return reads.foreseen ? options.storage.cache_policy : unplanned(options.storage.cache_policy);
}

CachePolicy disk_cache_policy(const TrainOptions& options, const ReadPattern& reads) {
  return remote_cache_policy(options, {.foreseen = reads.foreseen && !options.ranks.several()});
}

int64_t kept_adjacency_bytes(const TrainOptions& options, const Placement& placement) {
  return placement.anything_on_disk() || options.accelerator ? 0 : 64 * kMiB;
}

// One thread cannot gather batches as fast as a GPU computes them.
int64_t workers_beside_accelerator(const Ranks& ranks) {
  return std::clamp(ranks.cores() / 2, 1, 4);
}

std::optional<int64_t> prefetched_batches(const TrainOptions& options, const Placement& placement) {
  if (options.prefetch) return options.prefetch;
  const bool reads_disk = placement.features_on_disk || placement.topology_on_disk;
  // Clusters from disk wait for the disk, and each batch under way would hold its features.
  if (options.accelerator && (placement.reads.anywhere ? !options.ranks.several() : !reads_disk))
    return workers_beside_accelerator(options.ranks);
  return reads_disk || options.accelerator ? std::optional<int64_t>(1) : std::nullopt;
}

}  // namespace hindsight
