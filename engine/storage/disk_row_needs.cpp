#include <algorithm>

#include <hindsight/engine/storage/disk_row_needs.h>
#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

class DiskLedger {
 public:
  DiskLedger(const Sizing& run, const std::vector<int64_t>& widths, int64_t feature_reads)
      : graph_(run.work.graph),
        options_(run.options),
        cut_(run.cut),
        batches_(run.batches),
        placed_(run.placement),
        feature_reads_(feature_reads),
        outboxes_(uses_outboxes(placed_.batching, disk_cache_policy(options_))) {
    if (placed_.histories_on_disk) {
      for (const int64_t width : widths)
        disk_rows_.push_back(row_bytes(options_.history.type, width));
    }
    if (!placed_.features_on_disk || graph_.feature_width == 0 || graph_.feature_entries) return;
    if (placed_.reads.anywhere || graph_.fetched) {
      sampled_row_ = row_bytes(graph_.feature_type, graph_.feature_width);
    } else if (cut_.shared_nodes > 0) {
      disk_rows_.push_back(feature_row_ = row_bytes(graph_.feature_type, graph_.feature_width));
    }
  }

  DiskRowNeeds needs() const {
    return {.file_rows = file_rows(),
            .feature_copy_bytes = outboxes_ ? file_rows() * feature_row_ : 0,
            .cache_bytes = halo_cache_bytes() + sampled_cache_bytes(),
            .index_bytes = index_bytes()};
  }

 private:
  // A cached row is in no outbox, and is read more often than most.
  int64_t file_rows() const {
    if (placed_.file_rows) return *placed_.file_rows;
    if (!outboxes_) return held_part(graph_.nodes, cut_.node_share);
    const int64_t copies = (batches_.all_halos + cut_.shared_nodes) / (cut_.shared_nodes + 1);
    return std::max<int64_t>(batches_.all_halos - (placed_.cached_rows * copies), 0) +
           graph_.nodes - std::min(cut_.shared_nodes, batches_.all_halos);
  }

  int64_t halo_cache_bytes() const {
    const CacheOptions cache{disk_cache_policy(options_), placed_.cached_rows};
    int64_t bytes = 0;
    for (const int64_t row : disk_rows_) {
      bytes += outboxes_ ? cache.rows * row : cache_bytes(cache, graph_.nodes, row);
    }
    if (!outboxes_ && bytes > 0 && cache.policy == CachePolicy::kPlanned) {
      // Inference's, this epoch's, and the last one's until every store has moved on.
      bytes += 3 * ReadSchedule::bytes(graph_.nodes, batches_.all_halos);
    }
    return bytes;
  }

  int64_t sampled_cache_bytes() const {
    if (sampled_row_ == 0 || placed_.cached_rows == 0) return 0;
    const CacheOptions cache{disk_cache_policy(options_, placed_.reads), placed_.cached_rows};
    const int64_t bytes = cache_bytes(cache, graph_.nodes, sampled_row_);
    if (cache.policy != CachePolicy::kPlanned) return bytes;
    return bytes + ReadSchedule::bytes(graph_.nodes, feature_reads_) +
           ReadSchedule::bytes(graph_.nodes, batches_.all_halos);
  }

  int64_t index_bytes() const {
    // Pulls, pushes and the loader each have a call in progress.
    int64_t bytes = Disk::kBytesPerCall * (placed_.anything_on_disk() ? 3 : 1);
    if (placed_.reads.anywhere && placed_.topology_on_disk) {
      bytes +=
          Disk::kBytesPerCall *
          std::max<int64_t>(prefetched_batches(options_, placed_).value_or(1), options_.threads);
    }
    if (placed_.features_on_disk) bytes += BlockFile::index_bytes(graph_.feature_bytes());
    if (placed_.topology_on_disk) bytes += BlockFile::index_bytes(graph_.topology_bytes());
    for (const int64_t row : disk_rows_) bytes += BlockFile::index_bytes(file_rows() * row);
    if (outboxes_ && !disk_rows_.empty()) {
      bytes += OutboxLayout::bytes(graph_.nodes, batches_.count, batches_.all_halos);
    }
    return bytes;
  }

  const Schema& graph_;
  const TrainOptions& options_;
  const CutSizes& cut_;
  const BatchSizes& batches_;
  const Placement& placed_;
  int64_t feature_reads_;
  bool outboxes_;
  int64_t feature_row_ = 0;         // If dense features are pulled from disk.
  int64_t sampled_row_ = 0;         // If samples read them there instead, or they are fetched.
  std::vector<int64_t> disk_rows_;  // The bytes of a row in each store that halos are pulled from.
};

}  // namespace

DiskRowNeeds disk_row_needs(const Sizing& run, const std::vector<int64_t>& widths,
                            int64_t feature_reads) {
  return DiskLedger(run, widths, feature_reads).needs();
}

}  // namespace hindsight
