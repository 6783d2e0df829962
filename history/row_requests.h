#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/history/row_store.h>

// A store's writes and gathers, checked and put in the order that a file wants.

namespace hindsight {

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

}  // namespace hindsight
