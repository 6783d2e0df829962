#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <hindsight/io/archive/seekable.h>

namespace hindsight {

/// What NumPy records about an array.
struct ArrayLayout {
  std::string dtype;  ///< Such as `<f4`.
  std::vector<int64_t> shape;
  bool fortran_order = false;
};

/// A NumPy vector or matrix of numbers, wherever its bytes are. It is read in row-major order as
/// doubles, which hold every float32 and every id exactly, so that callers can test a value before
/// they cast it. A vector counts as one column.
class Array {
 public:
  using BlockVisitor = std::function<void(int64_t first_row, std::span<const double> rows)>;

  /// Throws InputError for any other kind of array, or if it needs more than `available_bytes`.
  /// `bytes_per_cursor` is what `read_bytes` keeps for each place that is read side by side.
  Array(std::string name, ArrayLayout layout, int64_t available_bytes, ByteReader read_bytes,
        int64_t bytes_per_cursor = 0);

  const std::string& name() const { return name_; }
  int64_t rows() const { return layout_.shape.front(); }
  int64_t columns() const { return layout_.shape.size() == 2 ? layout_.shape.back() : 1; }
  int64_t size() const { return rows() * columns(); }
  int64_t bytes() const { return size() * element_bytes_; }
  /// About the most RAM that reading it by rows keeps.
  int64_t held_bytes() const;
  bool fortran_order() const { return layout_.fortran_order; }
  bool boolean() const { return layout_.dtype.ends_with("b1"); }
  bool integral() const { return decode_integers_ != nullptr; }
  bool fits_float32() const { return element_bytes_ < 4 || layout_.dtype.ends_with("f4"); }
  /// As Python prints it.
  std::string shape_text() const;

  /// The same bytes with rows and columns swapped.
  Array transposed() const;

  /// Fills `out` with whole rows, from `first_row` on.
  void read_rows(int64_t first_row, std::span<double> out) const;
  /// The same without rounding, if it is integral. Throws InputError from 2^63 on.
  void read_integer_rows(int64_t first_row, std::span<int64_t> out) const;
  /// Visits all rows in order, a cache-sized block at a time.
  void for_each_block(const BlockVisitor& visit) const;
  std::vector<double> read_all() const;

 private:
  template <typename T>
  using Decoder = void (*)(std::span<const std::byte> bytes, T* out, int64_t stride);

  template <typename T>
  void read_decoded(int64_t first_row, std::span<T> out, Decoder<T> decode) const;

  std::string name_;
  ArrayLayout layout_;
  ByteReader read_bytes_;
  int64_t bytes_per_cursor_;
  int64_t element_bytes_ = 0;
  bool foreign_byte_order_ = false;
  Decoder<double> decode_ = nullptr;
  Decoder<int64_t> decode_integers_ = nullptr;
};

}  // namespace hindsight
