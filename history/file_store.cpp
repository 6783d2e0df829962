#include <hindsight/history/cached_store.h>
#include <hindsight/history/row_extents.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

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

}  // namespace

std::shared_ptr<RowStore> file_store(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width,
                                     RowType type, const CacheOptions& cache) {
  checked_store_bytes(rows, width);
  return std::make_shared<FileStore>(std::move(file), rows, width, type, cache);
}

}  // namespace hindsight
