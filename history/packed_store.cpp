#include <algorithm>

#include <hindsight/core/memory.h>
#include <hindsight/core/parallel.h>
#include <hindsight/history/row_requests.h>
#include <hindsight/history/stores.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

class PackedStore final : public RowStore {
 public:
  PackedStore(int64_t rows, int64_t width, RowType type)
      : rows_(rows),
        width_(width),
        type_(type),
        row_bytes_(row_bytes(type, width)),
        memory_(rows * row_bytes_) {}

  int64_t rows() const override { return rows_; }
  int64_t width() const override { return width_; }

  void write(std::span<const RowBlock> blocks, const float* batch) override {
    const std::vector<RowBlock> rising = rising_blocks(blocks, rows_);
    int64_t total = 0;
    for (const RowBlock& block : rising) total += block.count;
    // Threads share out rows, not blocks: there may be one huge block or thousands of tiny ones.
    parallel_for(total, std::max(rows_per_task(), total / 64), [&](int64_t begin, int64_t end) {
      int64_t before = 0;
      for (const RowBlock& block : rising) {
        const int64_t last = std::min(end - before, block.count);
        for (int64_t r = std::max<int64_t>(begin - before, 0); r < last; ++r) {
          encode_row(type_, std::span(batch + ((block.batch_row + r) * width_), width_),
                     row(block.store_row + r));
        }
        before += block.count;
      }
    });
  }

  void gather(std::span<const NodeId> ids, float* out) const override {
    require_rows(ids, rows_);
    parallel_for(std::ssize(ids), rows_per_task(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        prefetch(ids[std::min(i + kRowsAhead, end - 1)]);
        decode_row(type_, row(ids[i]), std::span(out + (i * width_), width_));
      }
    });
  }

 private:
  static constexpr int64_t kRowsAhead = 4;

  std::byte* row(int64_t index) const { return memory_.data() + (index * row_bytes_); }
  int64_t rows_per_task() const { return std::max<int64_t>((1 << 16) / width_, 1); }

  // An encoded row is too short for the processor to notice that it is read in sequence.
  void prefetch(int64_t index) const {
    const int64_t bytes = std::min<int64_t>(row_bytes_, 512);
    for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(row(index) + at);
  }

  int64_t rows_;
  int64_t width_;
  RowType type_;
  int64_t row_bytes_;
  PageBuffer memory_;
};

}  // namespace

std::shared_ptr<RowStore> packed_store(int64_t rows, int64_t width, RowType type) {
  if (type == RowType::kFp32) return ram_store(rows, width);
  checked_store_bytes(rows, width);
  return std::make_shared<PackedStore>(rows, width, type);
}

}  // namespace hindsight
