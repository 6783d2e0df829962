#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <vector>

#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {

class Tile;

/// What the factors of products are rounded to. Sums are always float32.
enum class Factors : uint8_t { kFloat, kBf16 };

/// Cuts the rows of a batch into tiles that fit in cache, so that a chain of products and row
/// operations crosses memory once. Consecutive tiles form a lane, which one thread works through.
/// Sums are kept per lane, so their order depends on the thread count but not on scheduling.
class Tiling {
 public:
  explicit Tiling(int64_t rows, Factors factors = Factors::kFloat);

  Factors factors() const { return factors_; }
  int64_t tiles() const { return (rows_ + tile_rows_ - 1) / tile_rows_; }
  int64_t lanes() const { return lanes_; }
  int64_t first_row(int64_t tile) const { return tile * tile_rows_; }
  int64_t rows_in(int64_t tile) const;

  void for_each(const std::function<void(Tile&)>& body) const;

 private:
  int64_t first_tile(int64_t lane) const;

  int64_t rows_;
  int64_t tile_rows_;
  int64_t threads_;
  int64_t lanes_;
  Factors factors_;
};

/// A factor that every tile multiplies by, laid out for that once. Absent if `plain` is.
struct PackedMatrix {
  PackedMatrix(const Tiling& tiling, ConstMatrix matrix);

  ConstMatrix plain;
  AlignedFloats packed;
};

/// One tile's view of the batch.
class Tile {
 public:
  Tile(const Tiling& tiling, int64_t index, int64_t lane);

  int64_t index() const { return index_; }
  int64_t lane() const { return lane_; }
  /// What its products have taken so far.
  double product_seconds() const { return product_seconds_; }
  double product_flops() const { return product_flops_; }

  /// This tile's rows of a matrix that has a row for each of the batch's.
  template <typename T>
  MatrixView<T> of(MatrixView<T> whole) const {
    return whole.slice(begin_, end_);
  }

  /// Temporary rows, valid until the tile is done.
  Matrix scratch(int64_t cols);
  BitMatrix scratch_bits(int64_t cols);

  /// Has the coming products fetch this tile's, or the next tile's, rows of these matrices.
  void fetch(std::initializer_list<ConstMatrix> matrices);
  void fetch_next(std::initializer_list<ConstMatrix> matrices);

  /// This tile's rows of `rows`: in place, or else copied together.
  ConstMatrix gather(IndexedRows rows);

  void multiply(const Product& product);
  /// `out = a * b`, or `+=`.
  void multiply(ConstMatrix a, const PackedMatrix& b, Matrix out, bool accumulate = false);

 private:
  int64_t index_;
  int64_t lane_;
  int64_t begin_;
  int64_t end_;
  Factors factors_;
  size_t scratches_ = 0;
  Lookahead lookahead_;
  double product_seconds_ = 0;
  double product_flops_ = 0;
};

/// A sum over all tiles, such as a weight's gradient. Absent if `total` is.
class TileSum {
 public:
  TileSum(const Tiling& tiling, Matrix total);

  /// The partial sum that `tile` adds to.
  Matrix of(const Tile& tile);
  /// Writes the total.
  void finish();

 private:
  Matrix total_;
  int64_t stride_;
  AlignedFloats storage_;
  std::vector<Matrix> lanes_;  // Each is absent until its lane first adds to it.
};

}  // namespace hindsight::cpu
