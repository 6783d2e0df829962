#include <utility>
#include <vector>

#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

DiskStores::DiskStores(std::shared_ptr<Disk> disk, const ClusterBatches& grouping,
                       const CacheOptions& cache)
    : disk_(std::move(disk)),
      // With every batch, whichever an epoch may skip.
      grouping_(grouping.with(
          {grouping.options().batch_size, grouping.options().batching, grouping.options().seed})),
      cache_(cache) {
  if (!grouping.divided() && uses_outboxes(grouping.options().batching, cache.policy)) {
    outboxes_ = std::make_shared<const OutboxLayout>(grouping_, cache.rows);
  }
}

int64_t DiskStores::file_rows() const {
  if (!outboxes_) return grouping_.own_nodes();
  return outboxes_->file_bytes(BlockFile::kBlockBytes) / BlockFile::kBlockBytes;
}

std::shared_ptr<RowStore> DiskStores::for_halos(int64_t width, RowType type) const {
  const int64_t bytes = row_bytes(type, width);
  if (outboxes_) {
    return outbox_store(BlockFile::scratch(disk_, outboxes_->file_bytes(bytes)), outboxes_, width,
                        type);
  }
  return file_store(BlockFile::scratch(disk_, file_rows() * bytes), file_rows(), width, type,
                    cache_);
}

std::shared_ptr<RowStore> DiskStores::for_halos(std::shared_ptr<BlockFile> file, int64_t width,
                                                RowType type, const Reporter& reporter) const {
  const Clusters& clusters = grouping_.clusters();
  if (!outboxes_) return file_store(std::move(file), clusters.num_nodes(), width, type, cache_);
  const auto by_node = file_store(std::move(file), clusters.num_nodes(), width, type);
  auto copy = for_halos(width, type);
  int64_t done = 0;
  for (const ClusterBatches::Group& batch : grouping_.groups(0)) {
    const std::vector<NodeId> own = grouping_.nodes(batch).own;
    copy_rows(*by_node, own, *copy, own.front());
    reporter.progress("laying out features", ++done, grouping_.num_batches());
  }
  return copy;
}

std::shared_ptr<RowStore> scratch_store(std::shared_ptr<Disk> disk, int64_t rows, int64_t width,
                                        RowType type) {
  return file_store(BlockFile::scratch(std::move(disk), rows * row_bytes(type, width)), rows, width,
                    type);
}

void copy_rows(const RowStore& from, std::span<const NodeId> ids, RowStore& to, int64_t first_row) {
  std::vector<float> rows(ids.size() * from.width());
  from.gather(ids, rows.data());
  const RowBlock all{.store_row = first_row, .count = std::ssize(ids)};
  to.write({&all, 1}, rows.data());
}

}  // namespace hindsight
