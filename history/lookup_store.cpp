#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/history/cached_store.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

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

std::shared_ptr<RowStore> lookup_store(RowLookup lookup, int64_t rows, int64_t width, RowType type,
                                       const CacheOptions& cache) {
  checked_store_bytes(rows, width);
  return std::make_shared<LookupStore>(std::move(lookup), rows, width, type, cache);
}

}  // namespace hindsight
