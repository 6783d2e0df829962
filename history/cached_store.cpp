#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/history/cached_store.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

CachedStore::CachedStore(int64_t rows, int64_t width, RowType type, const CacheOptions& cache,
                         int64_t long_run)
    : rows_(rows), width_(width), type_(type), row_bytes_(row_bytes(type, width)) {
  if (cache.rows != 0)
    cache_ = std::make_unique<RowCache>(cache.policy, cache.rows, rows, row_bytes_, long_run);
}

void CachedStore::gather(std::span<const NodeId> ids, float* out) const {
  const RisingGather gather(*this, ids, out);
  with_cache([&] {
    const std::vector<int64_t> places = serve_from_cache(gather);
    std::vector<NodeId> missing(places.size());
    std::ranges::transform(places, missing.begin(), [&](int64_t i) { return gather.rows()[i]; });
    read(missing, [&](int64_t index, const std::byte* from) {
      decode_row(type_, from, gather.target(places[index]));
      refresh(missing[index], from);
    });
  });
  gather.copy_repeats();
}

void CachedStore::expect(const std::shared_ptr<const ReadSchedule>& schedule) {
  if (!cache_) return;
  const std::scoped_lock lock(news_mutex_);
  announced_ = schedule;
}

CacheCounts CachedStore::cache_counts() const {
  const std::scoped_lock lock(news_mutex_);
  return counts_;
}

// After a failure the cache may hold rows that were never filled, or that the file did not take.
void CachedStore::with_cache(const std::function<void()>& transfer) const {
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
std::vector<int64_t> CachedStore::serve_from_cache(const RisingGather& gather) const {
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

std::optional<std::shared_ptr<const ReadSchedule>> CachedStore::take_announced() const {
  const std::scoped_lock lock(news_mutex_);
  return std::exchange(announced_, std::nullopt);
}

void CachedStore::refresh(NodeId row, const std::byte* bytes) const {
  if (std::byte* copy = cache_ ? cache_->find(row) : nullptr) std::copy_n(bytes, row_bytes_, copy);
}

int64_t cache_bytes(const CacheOptions& cache, int64_t store_rows, int64_t row_bytes) {
  return cache.rows == 0 ? 0 : RowCache::bytes(cache.rows, store_rows, row_bytes);
}

}  // namespace hindsight
