#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include <hindsight/history/row_requests.h>
#include <hindsight/history/stores.h>
#include <hindsight/io/rows/row_cache.h>

namespace hindsight {

/// Encoded rows that are slow to read, behind a row cache if they have one.
class CachedStore : public RowStore {
 public:
  int64_t rows() const final { return rows_; }
  int64_t width() const final { return width_; }
  void gather(std::span<const NodeId> ids, float* out) const final;
  void expect(const std::shared_ptr<const ReadSchedule>& schedule) final;
  CacheCounts cache_counts() const final;

 protected:
  CachedStore(int64_t rows, int64_t width, RowType type, const CacheOptions& cache,
              int64_t long_run);

  using TakeRow = std::function<void(int64_t index, const std::byte* row)>;

  /// Runs `transfer` with the cache to itself.
  void with_cache(const std::function<void()>& transfer) const;
  /// Within that, updates the cached copy of `row`, if there is one.
  void refresh(NodeId row, const std::byte* bytes) const;

  RowType type() const { return type_; }
  int64_t encoded_bytes() const { return row_bytes_; }

 private:
  /// Hands each of the rising `rows` to `take`, in any order.
  virtual void read(std::span<const NodeId> rows, const TakeRow& take) const = 0;

  std::vector<int64_t> serve_from_cache(const RisingGather& gather) const;
  std::optional<std::shared_ptr<const ReadSchedule>> take_announced() const;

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

}  // namespace hindsight
