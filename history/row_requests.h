#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/history/row_store.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/rows/row_codec.h>

// What the stores share: their size, and writes and gathers that are checked and put in the order
// that a file wants.

namespace hindsight {

/// A store that keeps each row as `encoded_bytes()` of one RowType.
class EncodedStore : public RowStore {
 public:
  int64_t rows() const final { return rows_; }
  int64_t width() const final { return width_; }

 protected:
  EncodedStore(int64_t rows, int64_t width, RowType type)
      : rows_(rows), width_(width), type_(type) {
    checked_store_bytes(rows, width);
    row_bytes_ = row_bytes(type, width);
  }

  RowType type() const { return type_; }
  int64_t encoded_bytes() const { return row_bytes_; }

 private:
  int64_t rows_;
  int64_t width_;
  RowType type_;
  int64_t row_bytes_ = 0;
};

/// Throws InputError unless each of `ids` is one of `rows` rows.
void require_rows(std::span<const NodeId> ids, int64_t rows);

/// The blocks that are not empty, in the store's order. Throws InputError if one lies outside
/// `rows` rows, or two overlap.
std::vector<RowBlock> rising_blocks(std::span<const RowBlock> blocks, int64_t rows);

/// A gather as distinct, rising rows. Where its ids are so already, nothing is copied.
class RisingGather {
 public:
  RisingGather(const RowStore& store, std::span<const NodeId> ids, float* out);

  std::span<const NodeId> rows() const { return order_.empty() ? ids_ : distinct_; }
  /// Where `rows()[index]` goes.
  std::span<float> target(int64_t index) const {
    return out_row(order_.empty() ? index : first_place_[index]);
  }
  /// Fills the places of repeated ids, once all targets are filled.
  void copy_repeats() const;

 private:
  std::span<float> out_row(int64_t place) const {
    return {out_ + (place * width_), static_cast<size_t>(width_)};
  }

  std::span<const NodeId> ids_;
  float* out_;
  int64_t width_;
  std::vector<int64_t> order_;  ///< The places in `ids_`, sorted by id.
  std::vector<NodeId> distinct_;
  std::vector<int64_t> first_place_;
};

/// Rows of a file, joined into extents of a good length where they touch. Callbacks get a row's
/// index, which counts the rows that were added before it.
class RowExtents {
 public:
  explicit RowExtents(int64_t row_bytes) : row_bytes_(row_bytes) {}

  /// Offsets must rise.
  void add(int64_t offset) {
    if (extents_.empty() || extents_.back().offset + extents_.back().bytes != offset ||
        extents_.back().bytes + row_bytes_ > BlockFile::kGoodExtentBytes) {
      extents_.push_back({offset, 0});
      first_row_.push_back(rows_);
    }
    extents_.back().bytes += row_bytes_;
    ++rows_;
  }

  /// Calls `take(index, bytes)` for each row.
  template <typename Take>
  void read(const BlockFile& file, const Take& take) const {
    file.read(extents_, [&](size_t extent, std::span<const std::byte> bytes) {
      int64_t index = first_row_[extent];
      for (int64_t at = 0; at < std::ssize(bytes); at += row_bytes_) take(index++, &bytes[at]);
    });
  }

  /// Calls `give(index, offset, bytes)` for each row.
  template <typename Give>
  void write(BlockFile& file, const Give& give) const {
    file.write(extents_, [&](size_t extent, std::span<std::byte> bytes) {
      int64_t index = first_row_[extent];
      for (int64_t at = 0; at < std::ssize(bytes); at += row_bytes_) {
        give(index++, extents_[extent].offset + at, &bytes[at]);
      }
    });
  }

 private:
  int64_t row_bytes_;
  int64_t rows_ = 0;
  std::vector<Extent> extents_;
  std::vector<int64_t> first_row_;
};

}  // namespace hindsight
