#include <algorithm>
#include <utility>
#include <vector>

#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

// A cached row is in no outbox, and is read more often than most.
int64_t expected_file_rows(const Sizing& run, bool outboxes) {
  if (run.placement.file_rows) return *run.placement.file_rows;
  if (!outboxes) return run.own_nodes();
  const int64_t halos = run.batches.all_halos;
  const int64_t shared = run.cut.shared_nodes;
  const int64_t copies = (halos + shared) / (shared + 1);
  return std::max<int64_t>(halos - (run.placement.cached_rows * copies), 0) + run.work.graph.nodes -
         std::min(shared, halos);
}

// The cache of dense features that are read anywhere, or fetched.
int64_t scattered_cache_bytes(const Sizing& run, int64_t row, int64_t reads) {
  const int64_t nodes = run.work.graph.nodes;
  const CacheOptions cache{disk_cache_policy(run.options, run.placement.reads),
                           run.placement.cached_rows};
  if (cache.rows == 0) return 0;
  const int64_t schedules =
      ReadSchedule::bytes(nodes, reads) + ReadSchedule::bytes(nodes, run.batches.all_halos);
  return cache_bytes(cache, nodes, row) + (cache.policy == CachePolicy::kPlanned ? schedules : 0);
}

// The buffers of the calls in progress, and the indices of the dataset's own files.
int64_t dataset_index_bytes(const Sizing& run) {
  const Placement& placed = run.placement;
  int64_t calls = placed.anything_on_disk() ? 3 : 1;  // Pulls, pushes and the loader.
  if (placed.reads.anywhere && placed.topology_on_disk)
    calls +=
        std::max<int64_t>(prefetched_batches(run.options, placed).value_or(1), run.options.threads);
  return (calls * Disk::kBytesPerCall) +
         (placed.features_on_disk ? BlockFile::index_bytes(run.work.graph.feature_bytes()) : 0) +
         (placed.topology_on_disk ? BlockFile::index_bytes(run.work.graph.topology_bytes()) : 0);
}

}  // namespace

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

DiskRowNeeds disk_row_needs(const Sizing& run, const std::vector<int64_t>& widths,
                            int64_t feature_reads) {
  const auto& [work, options, cut, batches, placed] = run;
  const Schema& graph = work.graph;
  const CacheOptions cache{disk_cache_policy(options), placed.cached_rows};
  const bool outboxes = uses_outboxes(placed.batching, cache.policy);
  DiskRowNeeds needs{.file_rows = expected_file_rows(run, outboxes),
                     .index_bytes = dataset_index_bytes(run)};

  std::vector<int64_t> halo_rows;  // The bytes of a row in each store that halos are pulled from.
  if (placed.histories_on_disk) {
    for (const int64_t width : widths) halo_rows.push_back(row_bytes(options.history.type, width));
  }
  if (placed.features_on_disk && graph.feature_width > 0 && !graph.feature_entries) {
    const int64_t row = row_bytes(graph.feature_type, graph.feature_width);
    if (placed.reads.anywhere || graph.fetched) {
      needs.cache_bytes = scattered_cache_bytes(run, row, feature_reads);
    } else if (cut.shared_nodes > 0) {
      halo_rows.push_back(row);
      needs.feature_copy_bytes = outboxes ? needs.file_rows * row : 0;
    }
  }
  if (halo_rows.empty()) return needs;

  for (const int64_t row : halo_rows) {
    needs.cache_bytes += outboxes ? cache.rows * row : cache_bytes(cache, graph.nodes, row);
    needs.index_bytes += BlockFile::index_bytes(needs.file_rows * row);
  }
  if (outboxes) {
    needs.index_bytes += OutboxLayout::bytes(graph.nodes, batches.count, batches.all_halos);
  } else if (cache.rows > 0 && cache.policy == CachePolicy::kPlanned) {
    // Inference's schedule, this epoch's, and the last one's until every store has moved on.
    needs.cache_bytes += 3 * ReadSchedule::bytes(graph.nodes, batches.all_halos);
  }
  return needs;
}

}  // namespace hindsight
