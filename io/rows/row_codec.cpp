#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include <hindsight/core/error.h>
#include <hindsight/io/rows/row_codec.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/io/rows/row_codec.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::codec::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Calls `body(tag, column)` on whole vectors, then on each number that is left.
template <typename Body>
HWY_INLINE void across(int64_t width, const Body& body) {
  const hn::ScalableTag<float> whole;
  const auto lanes = static_cast<int64_t>(hn::Lanes(whole));
  int64_t c = 0;
  for (; c + lanes <= width; c += lanes) body(whole, c);
  for (; c < width; ++c) body(hn::CappedTag<float, 1>(), c);
}

template <typename D>
HWY_INLINE auto load_halves(D, const std::byte* from, int64_t column) {
  return hn::LoadU(hn::Rebind<uint16_t, D>(),
                   reinterpret_cast<const uint16_t*>(from + (2 * column)));
}

template <typename D, typename V>
HWY_INLINE void store_halves(D, V halves, std::byte* to, int64_t column) {
  const hn::Rebind<uint16_t, D> tag;
  hn::StoreU(hn::BitCast(tag, halves), tag, reinterpret_cast<uint16_t*>(to + (2 * column)));
}

// In integers, because the processors' own conversion drops denormal numbers.
void encode_bf16(const float* row, int64_t width, std::byte* to) {
  across(width, [=]<typename D>(D d, int64_t c) HWY_ATTR {
    const hn::RebindToSigned<D> ints;
    const auto x = hn::LoadU(d, row + c);
    // Rounding could carry the bits of another NaN into infinity or zero.
    const auto bits = hn::IfThenElse(hn::RebindMask(ints, hn::IsNaN(x)), hn::Set(ints, 0x7FC00000),
                                     hn::BitCast(ints, x));
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(ints, 1));
    const auto bias = hn::Add(odd, hn::Set(ints, 0x7FFF));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, bias));
    store_halves(d, hn::DemoteTo(hn::Rebind<int16_t, D>(), rounded), to, c);
  });
}

void decode_bf16(const std::byte* from, int64_t width, float* row) {
  across(width, [=]<typename D>(D d, int64_t c) HWY_ATTR {
    const auto bits = hn::PromoteTo(hn::RebindToUnsigned<D>(), load_halves(d, from, c));
    hn::StoreU(hn::BitCast(d, hn::ShiftLeft<16>(bits)), d, row + c);
  });
}

// Highway leaves the conversion of what is not finite to each level, so both directions settle it.
void encode_fp16(const float* row, int64_t width, std::byte* to) {
  across(width, [=]<typename D>(D d, int64_t c) HWY_ATTR {
    const hn::RebindToSigned<D> ints;
    const hn::Rebind<int16_t, D> shorts;
    const auto x = hn::LoadU(d, row + c);
    const auto overflows = hn::Ge(hn::Abs(x), hn::Set(d, 65520.0F));
    const auto finite = hn::IfThenZeroElse(hn::Or(overflows, hn::IsNaN(x)), x);
    const auto sign = hn::And(hn::ShiftRight<16>(hn::BitCast(ints, x)), hn::Set(ints, -0x8000));
    const auto infinite =
        hn::IfThenElseZero(hn::RebindMask(ints, overflows), hn::Or(sign, hn::Set(ints, 0x7C00)));
    const auto special =
        hn::IfThenElse(hn::RebindMask(ints, hn::IsNaN(x)), hn::Set(ints, 0x7E00), infinite);
    const auto halves = hn::DemoteTo(hn::Rebind<hwy::float16_t, D>(), finite);
    store_halves(d, hn::Or(hn::BitCast(shorts, halves), hn::DemoteTo(shorts, special)), to, c);
  });
}

void decode_fp16(const std::byte* from, int64_t width, float* row) {
  across(width, [=]<typename D>(D d, int64_t c) HWY_ATTR {
    const hn::RebindToUnsigned<D> words;
    const auto halves = load_halves(d, from, c);
    const auto x = hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), halves));
    const auto exponent = hn::Set(words, 0x7C00);
    const auto special = hn::Eq(hn::And(hn::PromoteTo(words, halves), exponent), exponent);
    hn::StoreU(hn::Or(x, hn::IfThenElseZero(hn::RebindMask(d, special), hn::Inf(d))), d, row + c);
  });
}

// Compares bits, by which NaN is the largest of all.
float largest_magnitude(const float* row, int64_t width) {
  const hn::ScalableTag<float> d;
  const hn::RebindToSigned<decltype(d)> ints;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  auto most = hn::Zero(ints);
  int64_t c = 0;
  for (; c + lanes <= width; c += lanes) {
    most = hn::Max(most, hn::BitCast(ints, hn::Abs(hn::LoadU(d, row + c))));
  }
  most = hn::Max(most, hn::BitCast(ints, hn::Abs(hn::LoadN(d, row + c, width - c))));
  return std::bit_cast<float>(hn::ReduceMax(ints, most));
}

// A normal number of 16 significant bits. Its multiples up to 127 are then exact and finite, so a
// decoded row has the same scale again.
float scale_for(float largest) {
  constexpr uint32_t kSpareBits = 0xFF;
  constexpr auto kLeast = std::bit_cast<uint32_t>(std::numeric_limits<float>::min());
  constexpr uint32_t kMost =
      std::bit_cast<uint32_t>(std::numeric_limits<float>::max() / 127) & ~kSpareBits;
  const uint32_t rounded_up = (std::bit_cast<uint32_t>(largest / 127) + kSpareBits) & ~kSpareBits;
  return std::bit_cast<float>(std::clamp(rounded_up, kLeast, kMost));
}

// The scale comes first. It is NaN for a row that is not finite.
void encode_int8(const float* row, int64_t width, std::byte* to) {
  const float largest = largest_magnitude(row, width);
  const bool finite = largest <= std::numeric_limits<float>::max();
  const float scale = finite ? scale_for(largest) : std::numeric_limits<float>::quiet_NaN();
  std::memcpy(to, &scale, sizeof scale);
  auto* multiples = reinterpret_cast<int8_t*>(to + sizeof scale);
  if (!finite) {
    std::fill_n(multiples, width, 0);
    return;
  }
  across(width, [=]<typename D>(D d, int64_t c) HWY_ATTR {
    const hn::Rebind<int8_t, D> bytes;
    const auto nearest = hn::NearestInt(hn::Div(hn::LoadU(d, row + c), hn::Set(d, scale)));
    hn::StoreU(hn::DemoteTo(bytes, nearest), bytes, multiples + c);
  });
}

void decode_int8(const std::byte* from, int64_t width, float* row) {
  float scale = 0;
  std::memcpy(&scale, from, sizeof scale);
  const auto* multiples = reinterpret_cast<const int8_t*>(from + sizeof scale);
  across(width, [=]<typename D>(D d, int64_t c) HWY_ATTR {
    const auto bytes = hn::LoadU(hn::Rebind<int8_t, D>(), multiples + c);
    const auto x = hn::ConvertTo(d, hn::PromoteTo(hn::RebindToSigned<D>(), bytes));
    hn::StoreU(hn::Mul(x, hn::Set(d, scale)), d, row + c);
  });
}

void encode(RowType type, const float* row, int64_t width, std::byte* to) {
  switch (type) {
    case RowType::kFp32:
      std::memcpy(to, row, width * sizeof(float));
      break;
    case RowType::kBf16:
      encode_bf16(row, width, to);
      break;
    case RowType::kInt8:
      encode_int8(row, width, to);
      break;
    case RowType::kFp16:
      encode_fp16(row, width, to);
      break;
  }
}

void decode(RowType type, const std::byte* from, int64_t width, float* row) {
  switch (type) {
    case RowType::kFp32:
      std::memcpy(row, from, width * sizeof(float));
      break;
    case RowType::kBf16:
      decode_bf16(from, width, row);
      break;
    case RowType::kInt8:
      decode_int8(from, width, row);
      break;
    case RowType::kFp16:
      decode_fp16(from, width, row);
      break;
  }
}

}  // namespace
}  // namespace hindsight::codec::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight {
namespace codec {
HWY_EXPORT(encode);
HWY_EXPORT(decode);
}  // namespace codec

int64_t row_bytes(RowType type, int64_t width) {
  switch (type) {
    case RowType::kFp32:
      return 4 * width;
    case RowType::kBf16:
    case RowType::kFp16:
      return 2 * width;
    case RowType::kInt8:
      return 4 + width;
  }
  throw InputError("there is no row type {}; choose fp32, bf16, fp16 or int8",
                   static_cast<int>(type));
}

void encode_row(RowType type, std::span<const float> row, std::byte* to) {
  using namespace codec;
  if (row.empty()) {
    std::fill_n(to, row_bytes(type, 0), std::byte{0});
    return;
  }
  HWY_DYNAMIC_DISPATCH(encode)(type, row.data(), std::ssize(row), to);
}

void decode_row(RowType type, const std::byte* from, std::span<float> row) {
  using namespace codec;
  if (!row.empty()) HWY_DYNAMIC_DISPATCH(decode)(type, from, std::ssize(row), row.data());
}

}  // namespace hindsight
#endif
