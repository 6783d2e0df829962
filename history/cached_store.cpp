#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/history/row_requests.h>
#include <hindsight/history/stores.h>
#include <hindsight/io/rows/row_cache.h>

namespace hindsight {
namespace {

// Encoded rows that are slow to read, behind a row cache if they have one.
class CachedStore : public EncodedStore {
 public:
  void gather(std::span<const NodeId> ids, float* out) const final {
    const RisingGather gather(*this, ids, out);
    with_cache([&] {
      const std::vector<int64_t> places = serve_from_cache(gather);
      std::vector<NodeId> missing(places.size());
      std::ranges::transform(places, missing.begin(), [&](int64_t i) { return gather.rows()[i]; });
      read(missing, [&](int64_t index, const std::byte* from) {
        decode_row(type(), from, gather.target(places[index]));
        refresh(missing[index], from);
      });
    });
    gather.copy_repeats();
  }

  void expect(const std::shared_ptr<const ReadSchedule>& schedule) final {
    if (!cache_) return;
    const std::scoped_lock lock(news_mutex_);
    announced_ = schedule;
  }

  CacheCounts cache_counts() const final {
    const std::scoped_lock lock(news_mutex_);
    return counts_;
  }

 protected:
  using TakeRow = std::function<void(int64_t index, const std::byte* row)>;

  CachedStore(int64_t rows, int64_t width, RowType type, const CacheOptions& cache,
              int64_t long_run)
      : EncodedStore(rows, width, type) {
    if (cache.rows != 0)
      cache_ =
          std::make_unique<RowCache>(cache.policy, cache.rows, rows, encoded_bytes(), long_run);
  }

  // Runs `transfer` with the cache to itself. After a failure the cache may hold rows that were
  // never filled, or that the file did not take.
  void with_cache(const std::function<void()>& transfer) const {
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

  // Within with_cache, updates the cached copy of `row`, if there is one.
  void refresh(NodeId row, const std::byte* bytes) const {
    if (std::byte* copy = cache_ ? cache_->find(row) : nullptr)
      std::copy_n(bytes, encoded_bytes(), copy);
  }

 private:
  // Hands each of the rising `rows` to `take`, in any order.
  virtual void read(std::span<const NodeId> rows, const TakeRow& take) const = 0;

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
      decode_row(type(), row, gather.target(index));
    });
    const std::scoped_lock lock(news_mutex_);
    counts_ = cache_->counts();
    return missing;
  }

  std::optional<std::shared_ptr<const ReadSchedule>> take_announced() const {
    const std::scoped_lock lock(news_mutex_);
    return std::exchange(announced_, std::nullopt);
  }

  // Held through a whole transfer, so that hit counts do not depend on the order of completions.
  mutable std::mutex cache_mutex_;
  std::unique_ptr<RowCache> cache_;
  // Held briefly, so that `expect` and `cache_counts` never wait for the disk.
  mutable std::mutex news_mutex_;
  mutable std::optional<std::shared_ptr<const ReadSchedule>> announced_;
  mutable CacheCounts counts_;
};

class FileStore final : public CachedStore {
 public:
  FileStore(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width, RowType type,
            const CacheOptions& cache)
      : CachedStore(rows, width, type, cache, RowCache::kLongRun), file_(std::move(file)) {}

  void write(std::span<const RowBlock> blocks, const float* batch) override {
    RowExtents runs(encoded_bytes());
    std::vector<int64_t> batch_rows;
    for (const RowBlock& block : rising_blocks(blocks, rows())) {
      for (int64_t r = 0; r < block.count; ++r) {
        runs.add((block.store_row + r) * encoded_bytes());
        batch_rows.push_back(block.batch_row + r);
      }
    }
    with_cache([&] {
      runs.write(*file_, [&](int64_t index, int64_t offset, std::byte* to) {
        encode_row(type(), std::span(batch + (batch_rows[index] * width()), width()), to);
        refresh(static_cast<NodeId>(offset / encoded_bytes()), to);
      });
    });
  }

 private:
  void read(std::span<const NodeId> rows, const TakeRow& take) const override {
    RowExtents runs(encoded_bytes());
    for (const NodeId row : rows) runs.add(row * encoded_bytes());
    runs.read(*file_, take);
  }

  std::shared_ptr<BlockFile> file_;
};

class LookupStore final : public CachedStore {
 public:
  // A run of rows costs as much as any others, so it is cached too.
  LookupStore(RowLookup lookup, int64_t rows, int64_t width, RowType type,
              const CacheOptions& cache)
      : CachedStore(rows, width, type, cache, /*long_run=*/INT64_MAX), lookup_(std::move(lookup)) {}

  void write(std::span<const RowBlock> /*blocks*/, const float* /*batch*/) override {
    throw InputError("rows that are fetched from elsewhere cannot be written");
  }

 private:
  void read(std::span<const NodeId> rows, const TakeRow& take) const override {
    // The other side makes copies of its own, which no plan counts.
    const int64_t rows_at_once = std::max<int64_t>((1 << 19) / width(), 1);
    std::vector<std::byte> encoded(encoded_bytes());
    for (int64_t first = 0; first < std::ssize(rows); first += rows_at_once) {
      const int64_t count = std::min(rows_at_once, std::ssize(rows) - first);
      const std::vector<float> values = lookup_(rows.subspan(first, count));
      if (std::ssize(values) != count * width()) {
        throw InputError("fetching {} rows of {} features gave {} values", count, width(),
                         values.size());
      }
      for (int64_t i = 0; i < count; ++i) {
        encode_row(type(), std::span(values).subspan(i * width(), width()), encoded.data());
        take(first + i, encoded.data());
      }
    }
  }

  RowLookup lookup_;
};

}  // namespace

int64_t cache_bytes(const CacheOptions& cache, int64_t store_rows, int64_t row_bytes) {
  return cache.rows == 0 ? 0 : RowCache::bytes(cache.rows, store_rows, row_bytes);
}

std::shared_ptr<RowStore> file_store(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width,
                                     RowType type, const CacheOptions& cache) {
  return std::make_shared<FileStore>(std::move(file), rows, width, type, cache);
}

std::shared_ptr<RowStore> lookup_store(RowLookup lookup, int64_t rows, int64_t width, RowType type,
                                       const CacheOptions& cache) {
  return std::make_shared<LookupStore>(std::move(lookup), rows, width, type, cache);
}

}  // namespace hindsight
