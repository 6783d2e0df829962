#pragma once

// The vectorised primitives that every CPU kernel is composed of. Each runs on the calling thread,
// at the best SIMD level of the machine, on a few rows that are meant to stay in cache. They take
// any width, and check nothing.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include <hindsight/core/random.h>
#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/random_bits.h>

namespace hindsight::cpu {

/// Memory that will be needed soon. A product leaves the memory system idle, so its inner loop
/// prefetches these ranges, and the row operations that follow find their rows in cache.
class Lookahead {
 public:
  static constexpr int64_t kLine = 64;

  void add(ConstMatrix rows) {
    if (!rows || count_ == ranges_.size()) return;
    const auto* begin = reinterpret_cast<const std::byte*>(rows.data);
    ranges_[count_++] = {begin, rows.rows * rows.stride * static_cast<int64_t>(sizeof(float))};
  }

  /// Where to prefetch `bytes` from, or null once all is fetched. It may run past a range's end.
  const std::byte* take(int64_t bytes) {
    if (next_ == count_) return nullptr;
    const std::byte* from = ranges_[next_].begin + taken_;
    taken_ += bytes;
    if (taken_ >= ranges_[next_].bytes) {
      ++next_;
      taken_ = 0;
    }
    return from;
  }

 private:
  struct Range {
    const std::byte* begin = nullptr;
    int64_t bytes = 0;
  };
  std::array<Range, 8> ranges_{};
  size_t count_ = 0;
  size_t next_ = 0;
  int64_t taken_ = 0;
};

/// `out = a * b`, with `a` transposed first and `out` added to if asked.
struct Product {
  ConstMatrix a;
  ConstMatrix b;
  Matrix out;
  bool transpose_a = false;
  bool accumulate = false;
  const float* packed_b = nullptr;  ///< Optional: `b` from pack_matrix.
};
void multiply(const Product& product, Lookahead& lookahead);

/// Lays `b` out as products read it, for one that many of them share. `out` is aligned to 64 bytes,
/// and has room for rows of whole cache lines.
void pack_matrix(ConstMatrix b, float* out);

/// `out` is `in` transposed. Every bit is kept.
void transpose_matrix(ConstMatrix in, Matrix out);

/// Rounds `in` to bfloat16, and puts two neighbours of a row, or of a column, in each element of
/// `out`. What `out` has beyond them is zero. Its rows are whole cache lines.
void pair_columns(ConstMatrix in, Matrix out);
void pair_rows(ConstMatrix in, Matrix out);

/// Edges in CSR form, and the rows that their columns stand for. Absent without `offsets`.
struct EdgeSet {
  const EdgeId* offsets = nullptr;
  const NodeId* columns = nullptr;
  const float* weights = nullptr;        ///< Optional, per edge.
  const float* column_scales = nullptr;  ///< Optional, per column.
  IndexedRows rows;

  [[gnu::always_inline]] float weight(EdgeId edge) const {
    const float own = weights != nullptr ? weights[edge] : 1.0F;
    return column_scales != nullptr ? own * column_scales[columns[edge]] : own;
  }
};

/// `out[r] = scale * row_scales[r] * (sum over r's inner, then outer edges) + self_weight *
/// self[r]`.
struct Aggregation {
  EdgeSet inner;
  EdgeSet outer;
  RowDropout outer_dropout;  ///< Of the rows that the outer edges read.
  float scale = 1;
  const float* row_scales = nullptr;
  IndexedRows self;
  float self_weight = 0;
  Matrix out;
};
void aggregate_rows(const Aggregation& aggregation, int64_t begin, int64_t end);

/// `out = relu((in - center) * scale + shift) + residual`, each step optional. `center` and `scale`
/// come together; they and `shift` hold a value per column. `out` may be `in`.
struct RowTransform {
  ConstMatrix in;
  Matrix out;
  const float* center = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
  bool relu = false;
  BitMatrix passed;  ///< Receives which elements the ReLU let through.
  ConstMatrix residual;
};
void transform_rows(const RowTransform& job);

/// The bytes in a row of a BitMatrix for `cols` columns.
int64_t bit_row_bytes(int64_t cols);

/// Copies `in` to `out`, with zeros where `passed`, if present, has none. Adds the columns of the
/// result to `sums`, if present. `out` may be `in`.
void mask_rows(ConstMatrix in, ConstBitMatrix passed, Matrix out, float* sums);

/// Writes each column's mean, and the sum of its squared distances from that mean.
void column_moments(ConstMatrix in, float* means, float* squares);

/// `sums[c] += sum over r of a[r][c] * (b[r][c] - center[c])`.
void add_column_products(ConstMatrix a, ConstMatrix b, const float* center, float* sums);

/// `out = a * a_scale + (b - center) * b_scale + shift`, with factors per column.
struct RowBlend {
  ConstMatrix a;
  ConstMatrix b;
  Matrix out;
  const float* a_scale = nullptr;
  const float* center = nullptr;
  const float* b_scale = nullptr;
  const float* shift = nullptr;
};
void blend_rows(const RowBlend& job);

/// `out[r]` is the dot product of the rows `r`.
void row_dots(ConstMatrix a, ConstMatrix b, float* out);
/// `out[r]` is the Euclidean distance between the rows `r`.
void row_distances(ConstMatrix a, ConstMatrix b, float* out);
/// `forward[r] = scales[r] * (a[r] - b[r])`, and `reverse` its negative.
void scale_differences(ConstMatrix a, ConstMatrix b, const float* scales, Matrix forward,
                       Matrix reverse);

/// Rows `begin` to `end - 1` of `in` with dropout or normal noise, as in kernels/random_bits.h.
void dropout_rows(IndexedRows in, float probability, RandomKey key, Matrix out, int64_t begin,
                  int64_t end);
void add_noise_rows(IndexedRows in, float deviation, RandomKey key, Matrix out, int64_t begin,
                    int64_t end);

/// Where `count` rows are added after their dropout: to the rows `targets` of `sums`, or without
/// those to all in order.
struct DroppedSum {
  static constexpr NodeId kNowhere = -1;  ///< The target of a row that is left out.

  Matrix sums;
  const NodeId* targets = nullptr;
  int64_t count = 0;
  RowDropout dropout;

  [[gnu::always_inline]] bool takes(int64_t row) const {
    return targets == nullptr || targets[row] != kNowhere;
  }
  [[gnu::always_inline]] float* target(int64_t row) const {
    return sums.row(targets != nullptr ? targets[row] : row);
  }
};
/// Adds rows `begin` to `end - 1` of `terms`.
void add_dropped_rows(const DroppedSum& job, IndexedRows terms, int64_t begin, int64_t end);
/// Adds `scale` times the sum over the `edges` of each of these `rows`, which it must take.
void add_dropped_sums(const DroppedSum& job, const EdgeSet& edges, float scale,
                      std::span<const NodeId> rows);

/// Adds to rows `begin` to `end - 1` of `out` the rows that their `edges` read, after `dropout`.
void add_dropped_neighbors(const EdgeSet& edges, RowDropout dropout, Matrix out, int64_t begin,
                           int64_t end);

}  // namespace hindsight::cpu
