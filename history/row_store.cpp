#include <algorithm>
#include <limits>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/parallel.h>
#include <hindsight/history/row_requests.h>
#include <hindsight/history/row_store.h>
#include <hindsight/history/stores.h>

namespace hindsight {
namespace {

int64_t rows_per_store_task(int64_t width) { return (1 << 16) / width; }

// Calls `visit(batch_row, store_row)` in parallel. Threads share out rows, not blocks: there may be
// one huge block or thousands of tiny ones.
template <typename Visit>
void for_each_row(std::span<const RowBlock> blocks, int64_t width, const Visit& visit) {
  int64_t total = 0;
  for (const RowBlock& block : blocks) total += block.count;
  const int64_t grain = std::max(rows_per_store_task(width), total / 64);
  parallel_for(total, grain, [&](int64_t begin, int64_t end) {
    int64_t before = 0;
    for (const RowBlock& block : blocks) {
      const int64_t last = std::min(end - before, block.count);
      for (int64_t r = std::max<int64_t>(begin - before, 0); r < last; ++r)
        visit(block.batch_row + r, block.store_row + r);
      before += block.count;
    }
  });
}

class RamStore final : public EncodedStore {
 public:
  RamStore(int64_t rows, int64_t width, std::shared_ptr<float> memory)
      : EncodedStore(rows, width, RowType::kFp32), memory_(std::move(memory)) {}

  const float* data() const override { return memory_.get(); }

  void write(std::span<const RowBlock> blocks, const float* batch) override {
    // Row by row: for longer runs glibc uses `rep movsb`, which is slow on AMD's processors.
    for_each_row(blocks, width(), [&](int64_t from, int64_t to) {
      std::copy_n(batch + (from * width()), width(), row(to));
    });
  }

  void gather(std::span<const NodeId> ids, float* out) const override {
    parallel_for(std::ssize(ids), rows_per_store_task(width()), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) std::copy_n(row(ids[i]), width(), out + (i * width()));
    });
  }

 private:
  float* row(int64_t index) const { return memory_.get() + (index * width()); }

  std::shared_ptr<float> memory_;
};

class PackedStore final : public EncodedStore {
 public:
  PackedStore(int64_t rows, int64_t width, RowType type)
      : EncodedStore(rows, width, type), memory_(rows * encoded_bytes()) {}

  void write(std::span<const RowBlock> blocks, const float* batch) override {
    for_each_row(rising_blocks(blocks, rows()), width(), [&](int64_t from, int64_t to) {
      encode_row(type(), std::span(batch + (from * width()), width()), row(to));
    });
  }

  void gather(std::span<const NodeId> ids, float* out) const override {
    require_rows(ids, rows());
    parallel_for(std::ssize(ids), rows_per_store_task(width()), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        prefetch(ids[std::min(i + kRowsAhead, end - 1)]);
        decode_row(type(), row(ids[i]), std::span(out + (i * width()), width()));
      }
    });
  }

 private:
  static constexpr int64_t kRowsAhead = 4;

  std::byte* row(int64_t index) const { return memory_.data() + (index * encoded_bytes()); }

  // An encoded row is too short for the processor to notice that it is read in sequence.
  void prefetch(int64_t index) const {
    const int64_t bytes = std::min<int64_t>(encoded_bytes(), 512);
    for (int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(row(index) + at);
  }

  PageBuffer memory_;
};

}  // namespace

int64_t checked_store_bytes(int64_t rows, int64_t width) {
  constexpr auto kFloat = static_cast<int64_t>(sizeof(float));
  if (rows < 0 || width < 1 || rows > std::numeric_limits<int64_t>::max() / kFloat / width) {
    throw InputError("a history cannot have {} rows of width {}", rows, width);
  }
  return rows * width * kFloat;
}

std::shared_ptr<RowStore> ram_store(int64_t rows, int64_t width) {
  const auto pages = std::make_shared<PageBuffer>(checked_store_bytes(rows, width));
  return ram_store(rows, width, {pages, reinterpret_cast<float*>(pages->data())});
}

std::shared_ptr<RowStore> ram_store(int64_t rows, int64_t width, std::shared_ptr<float> memory) {
  return std::make_shared<RamStore>(rows, width, std::move(memory));
}

std::shared_ptr<RowStore> packed_store(int64_t rows, int64_t width, RowType type) {
  if (type == RowType::kFp32) return ram_store(rows, width);
  return std::make_shared<PackedStore>(rows, width, type);
}

}  // namespace hindsight
