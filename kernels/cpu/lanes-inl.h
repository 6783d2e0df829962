// Helpers shared by the SIMD files. Highway includes this once for each target, which is why it
// has a toggle in place of an include guard.
#if defined(HINDSIGHT_KERNELS_CPU_LANES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef HINDSIGHT_KERNELS_CPU_LANES_INL_H
#undef HINDSIGHT_KERNELS_CPU_LANES_INL_H
#else
#define HINDSIGHT_KERNELS_CPU_LANES_INL_H
#endif

#include <cstdint>

#include <hwy/highway.h>

#include <hindsight/kernels/random_bits.h>

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;
constexpr Tag kTag;
constexpr hn::RebindToSigned<Tag> kIntTag;
using Ints = hn::Vec<hn::RebindToSigned<Tag>>;
constexpr int64_t kLanes = hn::MaxLanes(kTag);

// Loads and stores a whole vector of columns.
struct WholeVector {
  static HWY_INLINE Floats load(const float* from) { return hn::LoadU(kTag, from); }
  static HWY_INLINE void store(Floats values, float* to) { hn::StoreU(values, kTag, to); }
  static HWY_INLINE Ints load(const int32_t* from) { return hn::LoadU(kIntTag, from); }
  static HWY_INLINE void store(Ints values, int32_t* to) { hn::StoreU(values, kIntTag, to); }
};

// Loads and stores the last `count` columns of a row, and touches nothing beyond them.
struct PartialVector {
  int64_t count;

  HWY_INLINE Floats load(const float* from) const { return hn::LoadN(kTag, from, count); }
  HWY_INLINE void store(Floats values, float* to) const { hn::StoreN(values, kTag, to, count); }
  HWY_INLINE Ints load(const int32_t* from) const { return hn::LoadN(kIntTag, from, count); }
  HWY_INLINE void store(Ints values, int32_t* to) const { hn::StoreN(values, kIntTag, to, count); }
};

// Calls `body(column, vector)` across a row, where `vector` loads and stores that piece of it.
template <typename Body>
HWY_INLINE void for_each_vector(int64_t cols, const Body& body) {
  int64_t column = 0;
  for (; column + kLanes <= cols; column += kLanes) body(column, WholeVector());
  if (column < cols) body(column, PartialVector{cols - column});
}

constexpr hn::RebindToUnsigned<Tag> kBitsTag;
using Bits = hn::Vec<decltype(kBitsTag)>;

// RowBits::at for a vector of columns.
HWY_INLINE Bits bits_at(const RowBits& row, int64_t column) {
  const auto splat = [](uint32_t value) HWY_ATTR { return hn::Set(kBitsTag, value); };
  const Bits steps = hn::Mul(hn::Iota(kBitsTag, 0), splat(RowBits::kColumnStep));
  Bits bits =
      hn::Add(splat(row.start + (static_cast<uint32_t>(column) * RowBits::kColumnStep)), steps);
  bits = hn::Mul(hn::Xor(bits, hn::ShiftRight<16>(bits)), splat(RowBits::kFirstFactor));
  bits = hn::Mul(hn::Xor3(bits, hn::ShiftRight<15>(bits), splat(row.salt)),
                 splat(RowBits::kSecondFactor));
  return hn::Xor(bits, hn::ShiftRight<16>(bits));
}

// Dropout of a vector of a row's columns.
struct VectorDropout {
  uint32_t threshold;
  float scale;

  HWY_INLINE explicit VectorDropout(float probability)
      : threshold(dropout_threshold(probability)), scale(dropout_scale(probability)) {}

  HWY_INLINE Floats operator()(Floats values, const RowBits& row, int64_t column) const {
    const auto dropped = hn::Lt(bits_at(row, column), hn::Set(kBitsTag, threshold));
    return hn::IfThenZeroElse(hn::RebindMask(kTag, dropped), hn::Mul(values, hn::Set(kTag, scale)));
  }
};

}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
