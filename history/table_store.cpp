#include <algorithm>
#include <mutex>
#include <numeric>
#include <optional>

#include <hindsight/history/row_extents.h>
#include <hindsight/history/row_requests.h>
#include <hindsight/history/stores.h>
#include <hindsight/io/rows/row_cache.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

class TableStore final : public RowStore {
 public:
  TableStore(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width, RowType type,
             const CacheOptions& cache)
      : file_(std::move(file)),
        rows_(rows),
        width_(width),
        type_(type),
        row_bytes_(row_bytes(type, width)) {
    if (cache.rows != 0) {
      cache_ = std::make_unique<RowCache>(cache.policy, cache.rows, rows, row_bytes_);
    }
  }

  int64_t rows() const override { return rows_; }
  int64_t width() const override { return width_; }

  void write(std::span<const RowBlock> blocks, const float* batch) override {
    RowExtents runs(row_bytes_);
    std::vector<int64_t> batch_rows;
    for (const RowBlock& block : rising_blocks(blocks, rows_)) {
      for (int64_t r = 0; r < block.count; ++r) {
        runs.add((block.store_row + r) * row_bytes_);
        batch_rows.push_back(block.batch_row + r);
      }
    }
    with_cache([&] {
      runs.write(*file_, [&](int64_t index, int64_t offset, std::byte* to) {
        encode_row(type_, std::span(batch + (batch_rows[index] * width_), width_), to);
        refresh(static_cast<NodeId>(offset / row_bytes_), to);
      });
    });
  }

  void gather(std::span<const NodeId> ids, float* out) const override {
    const RisingGather gather(*this, ids, out);
    with_cache([&] {
      const std::vector<int64_t> missing = serve_from_cache(gather);
      RowExtents runs(row_bytes_);
      for (const int64_t i : missing) runs.add(gather.rows()[i] * row_bytes_);
      runs.read(*file_, [&](int64_t index, const std::byte* from) {
        decode_row(type_, from, gather.target(missing[index]));
        refresh(gather.rows()[missing[index]], from);
      });
    });
    gather.copy_repeats();
  }

  void expect(const std::shared_ptr<const ReadSchedule>& schedule) override {
    if (!cache_) return;
    const std::scoped_lock lock(news_mutex_);
    announced_ = schedule;
  }

  CacheCounts cache_counts() const override {
    const std::scoped_lock lock(news_mutex_);
    return counts_;
  }

 private:
  // After a failure the cache may hold rows that were never filled, or that the file did not take.
  template <typename Transfer>
  void with_cache(const Transfer& transfer) const {
    if (!cache_) {
      transfer();
      return;
    }
    const std::scoped_lock lock(cache_mutex_);
    try {
      transfer();
    } catch (...) {
      cache_->clear();
      throw;
    }
  }

  // Returns the indices of the rows that must be read.
  std::vector<int64_t> serve_from_cache(const RisingGather& gather) const {
    std::vector<int64_t> missing;
    if (!cache_) {
      missing.resize(gather.rows().size());
      std::iota(missing.begin(), missing.end(), 0);
      return missing;
    }
    if (auto schedule = take_announced()) cache_->expect(std::move(*schedule));
    missing = cache_->serve(gather.rows(), [&](int64_t index, const std::byte* row) {
      decode_row(type_, row, gather.target(index));
    });
    const std::scoped_lock lock(news_mutex_);
    counts_ = cache_->counts();
    return missing;
  }

  std::optional<std::shared_ptr<const ReadSchedule>> take_announced() const {
    const std::scoped_lock lock(news_mutex_);
    return std::exchange(announced_, std::nullopt);
  }

  void refresh(NodeId row, const std::byte* bytes) const {
    if (std::byte* copy = cache_ ? cache_->find(row) : nullptr)
      std::copy_n(bytes, row_bytes_, copy);
  }

  std::shared_ptr<BlockFile> file_;
  int64_t rows_;
  int64_t width_;
  RowType type_;
  int64_t row_bytes_;
  // Held through a whole transfer, so that hit counts do not depend on the order of completions.
  mutable std::mutex cache_mutex_;
  std::unique_ptr<RowCache> cache_;
  // Held briefly, so that `expect` and `cache_counts` never wait for the disk.
  mutable std::mutex news_mutex_;
  mutable std::optional<std::shared_ptr<const ReadSchedule>> announced_;
  mutable CacheCounts counts_;
};

}  // namespace

int64_t cache_bytes(const CacheOptions& cache, int64_t table_rows, int64_t row_bytes) {
  return cache.rows == 0 ? 0 : RowCache::bytes(cache.rows, table_rows, row_bytes);
}

std::shared_ptr<RowStore> table_store(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width,
                                      RowType type, const CacheOptions& cache) {
  checked_store_bytes(rows, width);
  return std::make_shared<TableStore>(std::move(file), rows, width, type, cache);
}

}  // namespace hindsight
