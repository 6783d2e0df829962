#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <hindsight/engine/storage/placement.h>
#include <hindsight/history/stores.h>

namespace hindsight {

/// Whether rows on disk are laid out by the batches that read them, instead of one for each node.
inline bool uses_outboxes(Batching batching, CachePolicy policy) {
  return !redraws_groups(batching) && policy == CachePolicy::kPlanned;
}

/// Makes the stores on disk for one graph and one way of batching it.
class DiskStores {
 public:
  /// Each store caches up to `cache.rows` rows.
  DiskStores(std::shared_ptr<Disk> disk, const ClusterBatches& grouping, const CacheOptions& cache);

  const std::shared_ptr<Disk>& disk() const { return disk_; }
  /// The rows in the file of each store for halos.
  int64_t file_rows() const;

  /// Zeroed rows for every own node, to pull halos from.
  std::shared_ptr<RowStore> for_halos(int64_t width, RowType type) const;
  /// A store to pull halos from, with the rows of `file`, which has one for each node. It may be a
  /// copy.
  std::shared_ptr<RowStore> for_halos(std::shared_ptr<BlockFile> file, int64_t width, RowType type,
                                      const Reporter& reporter) const;

 private:
  std::shared_ptr<Disk> disk_;
  ClusterBatches grouping_;
  CacheOptions cache_;
  std::shared_ptr<const OutboxLayout> outboxes_;  // Null if each node has one row.
};

/// Zeroed rows in a scratch file, with no cache.
std::shared_ptr<RowStore> scratch_store(std::shared_ptr<Disk> disk, int64_t rows, int64_t width,
                                        RowType type);

/// Copies the rows `ids` of one store to those from `first_row` on of another, of the same width.
void copy_rows(const RowStore& from, std::span<const NodeId> ids, RowStore& to, int64_t first_row);

/// What the histories, features and edges on disk add to a run's footprint.
struct DiskRowNeeds {
  int64_t file_rows = 0;           ///< In each store that halos are pulled from.
  int64_t feature_copy_bytes = 0;  ///< On disk, where the features are laid out in outboxes.
  int64_t cache_bytes = 0;
  int64_t index_bytes = 0;  ///< With the buffers of the calls in progress.
};

/// For histories of these `widths`, in an epoch that reads so many rows of features.
DiskRowNeeds disk_row_needs(const Sizing& run, const std::vector<int64_t>& widths,
                            int64_t feature_reads);

}  // namespace hindsight
