#include <array>

#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/cpu/row_lists.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_row_lists.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

// Some columns of a result, which stay in registers while all the rows pass.
template <int kVectors, typename Vector>
struct Columns {
  static constexpr int kCount = kVectors;

  int64_t first;
  Vector vector;

  template <typename T>
  HWY_INLINE auto load(const T* row, int v) const {
    return vector.load(row + first + (v * kLanes));
  }
  template <typename Values, typename T>
  HWY_INLINE void store(Values values, T* row, int v) const {
    vector.store(values, row + first + (v * kLanes));
  }
  template <typename T>
  HWY_INLINE void prefetch(const T* row) const {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVectors * kLanes; i += kFloatsPerLine)
      __builtin_prefetch(row + first + i);
  }
};

// Covers `first` to `end - 1` with Columns of up to `kVectors`.
template <int kVectors, typename Body>
HWY_INLINE void for_each_strip(int64_t first, int64_t end, const Body& body) {
  for (; first + (kVectors * kLanes) <= end; first += kVectors * kLanes)
    body(Columns<kVectors, WholeVector>{first, {}});
  if constexpr (kVectors > 1) {
    for_each_strip<kVectors / 2>(first, end, body);
  } else if (first < end) {
    body(Columns<1, PartialVector>{first, {end - first}});
  }
}

template <typename Strip>
HWY_INLINE void sum_strip(Strip strip, RowList rows, const float* weights, int64_t weight_step,
                          float* out) {
  std::array<Floats, Strip::kCount> sums;
#pragma GCC unroll 8
  for (int v = 0; v < Strip::kCount; ++v) sums[v] = hn::Zero(kTag);
  for (int64_t k = 0; k < rows.size; ++k) {
    strip.prefetch(rows.ahead(k));
    const Floats weight = hn::Set(kTag, weights[k * weight_step]);
#pragma GCC unroll 8
    for (int v = 0; v < Strip::kCount; ++v)
      sums[v] = hn::MulAdd(weight, strip.load(rows.entries[k], v), sums[v]);
  }
#pragma GCC unroll 8
  for (int v = 0; v < Strip::kCount; ++v) strip.store(sums[v], out, v);
}

void sum_list(RowList rows, const float* weights, Heads heads, float* out) {
  const float one = 1;
  for (int64_t head = 0; head < heads.count; ++head) {
    const float* factors = weights != nullptr ? weights + head : &one;
    const int64_t first = (head * heads.width) - heads.shift(head);
    for_each_strip<8>(first, first + heads.width, [&](auto strip) HWY_ATTR {
      sum_strip(strip, rows, factors, weights != nullptr ? heads.count : 0,
                out + heads.shift(head));
    });
  }
}

void dot_list(RowList rows, const float* other, Heads heads, float* out) {
  for (int64_t k = 0; k < rows.size; ++k) {
    const float* row = rows.entries[k];
    const float* ahead = rows.ahead(k);
    for (int64_t head = 0; head < heads.count; ++head) {
      Floats sum = hn::Zero(kTag);
      const int64_t first = (head * heads.width) - heads.shift(head);
      const float* factors = other + heads.shift(head);
      for_each_strip<4>(first, first + heads.width, [&](auto strip) HWY_ATTR {
        strip.prefetch(ahead);
#pragma GCC unroll 4
        for (int v = 0; v < decltype(strip)::kCount; ++v)
          sum = hn::MulAdd(strip.load(row, v), strip.load(factors, v), sum);
      });
      *out++ = hn::ReduceSum(kTag, sum);
    }
  }
}

template <bool kLargest, typename Strip>
HWY_INLINE void pick_strip(Strip strip, RowList rows, float* out, int32_t* winners) {
  std::array<Floats, Strip::kCount> best;
  std::array<Ints, Strip::kCount> ranks;
#pragma GCC unroll 4
  for (int v = 0; v < Strip::kCount; ++v) {
    best[v] = rows.size > 0 ? strip.load(rows.entries[0], v) : hn::Zero(kTag);
    ranks[v] = hn::Zero(kIntTag);
  }
  if (rows.size > 0) strip.prefetch(rows.ahead(0));
  for (int64_t k = 1; k < rows.size; ++k) {
    strip.prefetch(rows.ahead(k));
    const Ints rank = hn::Set(kIntTag, static_cast<int32_t>(k));
#pragma GCC unroll 4
    for (int v = 0; v < Strip::kCount; ++v) {
      const Floats x = strip.load(rows.entries[k], v);
      const auto wins = hn::Or(kLargest ? hn::Gt(x, best[v]) : hn::Lt(x, best[v]), hn::IsNaN(x));
      best[v] = hn::IfThenElse(wins, x, best[v]);
      ranks[v] = hn::IfThenElse(hn::RebindMask(kIntTag, wins), rank, ranks[v]);
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < Strip::kCount; ++v) {
    strip.store(best[v], out, v);
    if (winners != nullptr) strip.store(ranks[v], winners, v);
  }
}

void pick_list(RowList rows, float sign, int64_t cols, float* out, int32_t* winners) {
  for_each_strip<4>(0, cols, [&](auto strip) HWY_ATTR {
    if (sign > 0) {
      pick_strip<true>(strip, rows, out, winners);
    } else {
      pick_strip<false>(strip, rows, out, winners);
    }
  });
}

template <typename Strip>
HWY_INLINE void claim_strip(Strip strip, ListPart<Claim> claims, float* out) {
  std::array<Floats, Strip::kCount> sums;
#pragma GCC unroll 8
  for (int v = 0; v < Strip::kCount; ++v) sums[v] = hn::Zero(kTag);
  for (int64_t k = 0; k < claims.size; ++k) {
    strip.prefetch(claims.ahead(k).grad);
    strip.prefetch(claims.ahead(k).winners);
    const Claim claim = claims.entries[k];
    const Ints rank = hn::Set(kIntTag, claim.rank);
#pragma GCC unroll 8
    for (int v = 0; v < Strip::kCount; ++v) {
      const auto won = hn::RebindMask(kTag, hn::Eq(strip.load(claim.winners, v), rank));
      sums[v] = hn::Add(sums[v], hn::IfThenElseZero(won, strip.load(claim.grad, v)));
    }
  }
#pragma GCC unroll 8
  for (int v = 0; v < Strip::kCount; ++v) strip.store(sums[v], out, v);
}

void claim_list(ListPart<Claim> claims, int64_t cols, float* out) {
  for_each_strip<8>(0, cols, [&](auto strip) HWY_ATTR { claim_strip(strip, claims, out); });
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(sum_list);
void sum_rows(RowList rows, const float* weights, Heads heads, float* out) {
  HWY_DYNAMIC_DISPATCH(sum_list)(rows, weights, heads, out);
}

HWY_EXPORT(dot_list);
void dot_rows(RowList rows, const float* other, Heads heads, float* out) {
  HWY_DYNAMIC_DISPATCH(dot_list)(rows, other, heads, out);
}

HWY_EXPORT(pick_list);
void pick_rows(RowList rows, float sign, int64_t cols, float* out, int32_t* winners) {
  HWY_DYNAMIC_DISPATCH(pick_list)(rows, sign, cols, out, winners);
}

HWY_EXPORT(claim_list);
void sum_claims(ListPart<Claim> claims, int64_t cols, float* out) {
  HWY_DYNAMIC_DISPATCH(claim_list)(claims, cols, out);
}

}  // namespace hindsight::cpu
#endif
