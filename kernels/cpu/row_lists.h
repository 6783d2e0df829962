#pragma once

// Vectorised primitives on the rows that one node's edges lead to, wherever those lie. Like those
// of simd.h, each runs on the calling thread, takes any width and checks nothing.

#include <algorithm>
#include <cstdint>
#include <span>

#include <hindsight/kernels/cpu/matrix.h>

namespace hindsight::cpu {

/// `size` entries, followed by `later` ones whose rows will be wanted next.
template <typename Entry>
struct ListPart {
  const Entry* entries;
  int64_t size;
  int64_t later;

  /// The entry to prefetch while working on entry `k`.
  const Entry& ahead(int64_t k) const { return entries[std::min(k + 12, size + later - 1)]; }
};

template <typename Entry>
ListPart<Entry> part_of(std::span<const Entry> list, int64_t begin, int64_t end) {
  return {list.data() + begin, end - begin, std::ssize(list) - end};
}

using RowList = ListPart<const float*>;

/// A row's equal parts, one after another.
struct Heads {
  int64_t count;
  int64_t width;
  bool share_row = false;  ///< Whether the rows of a list have one part, which every head reads.

  /// How far the part of a listed row lies before that of a whole one.
  int64_t shift(int64_t head) const { return share_row ? head * width : 0; }
};

/// `out` is the sum of the rows, in order. `weights` is null, or has a factor per row and head.
void sum_rows(RowList rows, const float* weights, Heads heads, float* out);

/// For each row and head, `out` gets the dot product with that head of `other`.
void dot_rows(RowList rows, const float* other, Heads heads, float* out);

/// Each column's largest (`sign` 1) or smallest (-1) value, or zero without rows. `winners`, unless
/// null, gets the rank of the first row that attains it. A NaN wins.
void pick_rows(RowList rows, float sign, int64_t cols, float* out, int32_t* winners);

/// A row's share of a gradient: the columns of `grad` in which `winners` equals its `rank`.
struct Claim {
  const float* grad;
  const int32_t* winners;
  int32_t rank;
};
void sum_claims(ListPart<Claim> claims, int64_t cols, float* out);

// Attention's numbers per edge and head, several heads at a time.

/// The edges into one node. An edge scores `leaky_relu(of_sources[source] + of_target)`. All rows
/// here and below have a column per head, and lie one after another.
struct IncomingScores {
  std::span<const NodeId> sources;
  ConstMatrix of_sources;
  const float* of_target;
  float negative_slope;
};

/// Writes a row per edge.
void softmax_scores(const IncomingScores& scores, float* softmax);

/// `weights` is the softmax after dropout. Turns `grad`, a row per edge, from the gradient of the
/// weights into that of the sums inside the leaky ReLU. `total` gets the sum of those rows.
void differentiate_softmax(const IncomingScores& scores, const float* softmax, const float* weights,
                           float* grad, float* total);

}  // namespace hindsight::cpu
