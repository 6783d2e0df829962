#include <numbers>

#include <hindsight/kernels/cpu/simd.h>
#include <hindsight/kernels/random_bits.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_random.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

// Uniform on (0, 1), from the top 23 bits.
HWY_INLINE Floats to_uniform(Bits bits) {
  const Floats whole =
      hn::ConvertTo(kTag, hn::BitCast(hn::RebindToSigned<Tag>(), hn::ShiftRight<9>(bits)));
  return hn::Mul(hn::Add(whole, hn::Set(kTag, 0.5F)), hn::Set(kTag, 0x1.0p-23F));
}

void drop(IndexedRows in, float probability, RandomKey key, Matrix out, int64_t begin,
          int64_t end) {
  constexpr int64_t kRowsAhead = 4;
  const VectorDropout dropout(probability);
  for (int64_t r = begin; r < end; ++r) {
    const RowBits row(key, r);
    const float* from = in.row(r);
    const float* ahead = in.row(std::min(r + kRowsAhead, end - 1));
    for_each_vector(out.cols, [&](int64_t c, auto vector) HWY_ATTR {
      __builtin_prefetch(ahead + c);
      vector.store(dropout(vector.load(from + c), row, c), out.row(r) + c);
    });
  }
}

// Box and Muller's method gives two normal values from two uniform ones. They go to columns half a
// row apart, so that the pairing does not depend on the vector length.
void shake(IndexedRows in, float deviation, RandomKey key, Matrix out, int64_t begin, int64_t end) {
  const int64_t half = (out.cols + 1) / 2;
  const Floats variance_factor = hn::Set(kTag, -2 * deviation * deviation);
  const Floats full_turn = hn::Set(kTag, 2 * std::numbers::pi_v<float>);
  for (int64_t r = begin; r < end; ++r) {
    const RowBits row(key, r);
    const float* from = in.row(r);
    float* to = out.row(r);
    for_each_vector(half, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats radius =
          hn::Sqrt(hn::Mul(variance_factor, hn::Log(kTag, to_uniform(bits_at(row, c)))));
      Floats sine;
      Floats cosine;
      hn::SinCos(kTag, hn::Mul(full_turn, to_uniform(bits_at(row, half + c))), sine, cosine);
      vector.store(hn::MulAdd(radius, cosine, vector.load(from + c)), to + c);
      const PartialVector twin{std::min(kLanes, out.cols - half - c)};
      twin.store(hn::MulAdd(radius, sine, twin.load(from + half + c)), to + half + c);
    });
  }
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(drop);
void dropout_rows(IndexedRows in, float probability, RandomKey key, Matrix out, int64_t begin,
                  int64_t end) {
  HWY_DYNAMIC_DISPATCH(drop)(in, probability, key, out, begin, end);
}

HWY_EXPORT(shake);
void add_noise_rows(IndexedRows in, float deviation, RandomKey key, Matrix out, int64_t begin,
                    int64_t end) {
  HWY_DYNAMIC_DISPATCH(shake)(in, deviation, key, out, begin, end);
}

}  // namespace hindsight::cpu
#endif
