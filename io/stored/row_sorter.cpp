#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/io/stored/row_sorter.h>

namespace hindsight {
namespace {

// In the scratch file, each row follows its number within the bucket.
using RowTag = uint32_t;
constexpr int64_t kRowTagBytes = sizeof(RowTag);
constexpr int64_t kBucketBlock = BlockFile::kBlockBytes;
constexpr int64_t kRowBytesPerCall = 8 * kMiB;

int64_t divide_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

int64_t added_flag_bytes(int64_t rows) { return divide_up(rows, 8); }

}  // namespace

int64_t RowSorter::least_memory(int64_t rows, int64_t row_bytes) {
  // This leaves each bucket a buffer of about 16 KiB.
  const int64_t bytes = rows * row_bytes;
  const auto root = static_cast<int64_t>(128 * std::sqrt(static_cast<double>(bytes)));
  return std::min(bytes, root + row_bytes) + added_flag_bytes(rows);
}

RowSorter::Layout RowSorter::lay_out(int64_t rows, int64_t row_bytes, int64_t memory) {
  memory = std::max(memory, least_memory(rows, row_bytes)) - added_flag_bytes(rows);
  if (rows * row_bytes <= memory) return {.bucket_rows = rows, .memory = rows * row_bytes};
  Layout layout;
  layout.bucket_rows =
      divide_up(rows, divide_up(rows, std::min<int64_t>(memory / row_bytes, INT32_MAX)));
  layout.buckets = divide_up(rows, layout.bucket_rows);
  layout.bucket_bytes =
      divide_up(layout.bucket_rows * (row_bytes + kRowTagBytes), kBucketBlock) * kBucketBlock;
  layout.buffer_bytes =
      std::clamp(memory / layout.buckets / kBucketBlock * kBucketBlock, kBucketBlock, 4 * kMiB);
  layout.memory = std::max(layout.bucket_rows * row_bytes, layout.buckets * layout.buffer_bytes);
  return layout;
}

SortNeeds RowSorter::needs(int64_t rows, int64_t row_bytes, int64_t memory) {
  const Layout layout = lay_out(rows, row_bytes, memory);
  return {.least_memory = least_memory(rows, row_bytes),
          .memory = layout.memory + added_flag_bytes(rows),
          .scratch_bytes = layout.buckets * layout.bucket_bytes};
}

RowSorter::RowSorter(int64_t rows, int64_t row_bytes, int64_t memory, std::shared_ptr<Disk> disk,
                     std::function<void()> pulse)
    : rows_(rows),
      row_bytes_(row_bytes),
      layout_(lay_out(rows, row_bytes, memory)),
      memory_(layout_.memory),
      pulse_(std::move(pulse)),
      appended_(layout_.buckets),
      added_(rows) {
  if (layout_.buckets == 1) return;
  file_ = BlockFile::scratch(std::move(disk), layout_.buckets * layout_.bucket_bytes);
}

void RowSorter::add(int64_t row, std::span<const std::byte> bytes) {
  if (row < 0 || row >= rows_ || std::ssize(bytes) != row_bytes_) {
    throw Error("RowSorter: got row {} of {} bytes, but there are {} rows of {}", row, bytes.size(),
                rows_, row_bytes_);
  }
  if (added_[row]) throw Error("RowSorter: got row {} twice", row);
  added_[row] = true;
  ++count_;
  if (!file_) {
    std::ranges::copy(bytes, memory_.data() + (row * row_bytes_));
    return;
  }
  const auto tag = static_cast<RowTag>(row % layout_.bucket_rows);
  append(row / layout_.bucket_rows, std::as_bytes(std::span(&tag, 1)));
  append(row / layout_.bucket_rows, bytes);
}

void RowSorter::append(int64_t bucket, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const int64_t filled = appended_[bucket] % layout_.buffer_bytes;
    const int64_t count = std::min(std::ssize(bytes), layout_.buffer_bytes - filled);
    std::memcpy(memory_.data() + (bucket * layout_.buffer_bytes) + filled, bytes.data(), count);
    appended_[bucket] += count;
    bytes = bytes.subspan(count);
    if (filled + count == layout_.buffer_bytes) write_buffer(bucket, layout_.buffer_bytes);
  }
}

void RowSorter::write_buffer(int64_t bucket, int64_t bytes) {
  if (bytes == 0) return;
  file_->write((bucket * layout_.bucket_bytes) + appended_[bucket] - bytes,
               std::span(memory_.data() + (bucket * layout_.buffer_bytes), bytes));
  if (pulse_) pulse_();
}

void RowSorter::load_bucket(int64_t bucket, int64_t rows) {
  constexpr size_t kExtentsPerCall = 256;
  const int64_t record = kRowTagBytes + row_bytes_;
  const int64_t extent_rows = std::max<int64_t>(BlockFile::kGoodExtentBytes / record, 1);
  std::vector<Extent> extents;
  for (int64_t first = 0; first < rows; first += extent_rows) {
    extents.push_back({.offset = (bucket * layout_.bucket_bytes) + (first * record),
                       .bytes = std::min(extent_rows, rows - first) * record});
    if (extents.size() < kExtentsPerCall && first + extent_rows < rows) continue;
    file_->read(extents, [&](size_t, std::span<const std::byte> bytes) {
      for (; !bytes.empty(); bytes = bytes.subspan(record)) {
        RowTag tag = 0;
        std::memcpy(&tag, bytes.data(), kRowTagBytes);
        std::memcpy(memory_.data() + (tag * row_bytes_), &bytes[kRowTagBytes], row_bytes_);
      }
    });
    extents.clear();
    if (pulse_) pulse_();
  }
}

void RowSorter::drain(
    const std::function<void(int64_t first_row, std::span<const std::byte> rows)>& take) {
  if (count_ != rows_) throw Error("RowSorter: got only {} of {} rows", count_, rows_);
  if (memory_.size() == 0) return;
  for (int64_t bucket = 0; file_ && bucket < layout_.buckets; ++bucket) {
    write_buffer(bucket, appended_[bucket] % layout_.buffer_bytes);
  }
  const int64_t step = std::max<int64_t>(kRowBytesPerCall / row_bytes_, 1);
  for (int64_t bucket = 0; bucket < layout_.buckets; ++bucket) {
    const int64_t first = bucket * layout_.bucket_rows;
    const int64_t rows = std::min(layout_.bucket_rows, rows_ - first);
    if (file_) load_bucket(bucket, rows);
    for (int64_t row = 0; row < rows; row += step) {
      take(first + row,
           std::span(memory_.data() + (row * row_bytes_), std::min(step, rows - row) * row_bytes_));
    }
  }
  memory_ = {};
  file_ = nullptr;
}

}  // namespace hindsight
