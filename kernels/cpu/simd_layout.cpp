// Copies that change how a matrix lies in memory, for the products that read it.

#include <algorithm>

#include <hindsight/kernels/cpu/simd.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_layout.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::Rebind<hwy::bfloat16_t, Tag> kNarrowTag;

void pair_up_columns(ConstMatrix in, Matrix out) {
  for (int64_t r = 0; r < in.rows; ++r) {
    const float* from = in.row(r);
    auto* to = reinterpret_cast<hwy::bfloat16_t*>(out.row(r));
    // A partial vector is loaded with zeros, so whole ones can be stored up to the padding's end.
    for (int64_t c = 0; c < 2 * out.cols; c += kLanes) {
      const Floats values = c + kLanes <= in.cols
                                ? WholeVector::load(from + c)
                                : PartialVector{std::max<int64_t>(in.cols - c, 0)}.load(from + c);
      hn::StoreU(hn::DemoteTo(kNarrowTag, values), kNarrowTag, to + c);
    }
  }
}

HWY_INLINE Ints rounded_bits(Floats values) {
  return hn::BitCast(kIntTag, hn::PromoteTo(kTag, hn::DemoteTo(kNarrowTag, values)));
}

void pair_up_rows(ConstMatrix in, Matrix out) {
  for (int64_t r = 0; r < out.rows; ++r) {
    const float* even = 2 * r < in.rows ? in.row(2 * r) : nullptr;
    const float* odd = (2 * r) + 1 < in.rows ? in.row((2 * r) + 1) : nullptr;
    float* to = out.row(r);
    for_each_vector(in.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Ints low = even != nullptr ? rounded_bits(vector.load(even + c)) : hn::Zero(kIntTag);
      const Ints high = odd != nullptr ? rounded_bits(vector.load(odd + c)) : hn::Zero(kIntTag);
      vector.store(hn::BitCast(kTag, hn::Or(hn::RotateRight<16>(low), high)), to + c);
    });
  }
}

#if HWY_TARGET == HWY_SCALAR
constexpr int64_t kSquare = 1;
HWY_INLINE void transpose_square(const float* in, int64_t /*in_stride*/, float* out,
                                 int64_t /*out_stride*/) {
  *out = *in;
}
#else
constexpr int64_t kSquare = 4;
HWY_INLINE void transpose_square(const float* in, int64_t in_stride, float* out,
                                 int64_t out_stride) {
  const hn::Full128<float> four;
  const auto row = [&](int64_t r) HWY_ATTR { return hn::LoadU(four, in + (r * in_stride)); };
  const auto store_two = [&](int64_t r, auto even, auto odd) HWY_ATTR {
    hn::StoreU(hn::InterleaveLower(four, even, odd), four, out + (r * out_stride));
    hn::StoreU(hn::InterleaveUpper(four, even, odd), four, out + ((r + 1) * out_stride));
  };
  store_two(0, hn::InterleaveLower(four, row(0), row(2)),
            hn::InterleaveLower(four, row(1), row(3)));
  store_two(2, hn::InterleaveUpper(four, row(0), row(2)),
            hn::InterleaveUpper(four, row(1), row(3)));
}
#endif

void transpose_rows(ConstMatrix in, Matrix out) {
  const int64_t rows = in.rows / kSquare * kSquare;
  const int64_t cols = in.cols / kSquare * kSquare;
  // A band of rows fills a cache line in each row of the result.
  for (int64_t band = 0; band < rows; band += kFloatsPerLine) {
    const int64_t end = std::min(band + kFloatsPerLine, rows);
    for (int64_t c = 0; c < cols; c += kSquare) {
      for (int64_t r = band; r < end; r += kSquare)
        transpose_square(in.row(r) + c, in.stride, out.row(c) + r, out.stride);
    }
  }
  for (int64_t r = 0; r < in.rows; ++r) {
    for (int64_t c = r < rows ? cols : 0; c < in.cols; ++c) out.row(c)[r] = in.row(r)[c];
  }
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(pair_up_columns);
void pair_columns(ConstMatrix in, Matrix out) { HWY_DYNAMIC_DISPATCH(pair_up_columns)(in, out); }

HWY_EXPORT(pair_up_rows);
void pair_rows(ConstMatrix in, Matrix out) { HWY_DYNAMIC_DISPATCH(pair_up_rows)(in, out); }

HWY_EXPORT(transpose_rows);
void transpose_matrix(ConstMatrix in, Matrix out) { HWY_DYNAMIC_DISPATCH(transpose_rows)(in, out); }

}  // namespace hindsight::cpu
#endif
