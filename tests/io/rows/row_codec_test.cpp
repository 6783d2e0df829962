#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <hwy/targets.h>

#include <hindsight/io/rows/row_codec.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

using Limits = std::numeric_limits<float>;
using Floats = std::vector<float>;
using Bytes = std::vector<std::byte>;

constexpr std::array kTypes{RowType::kFp32, RowType::kBf16, RowType::kInt8, RowType::kFp16};

template <typename Body>
void at_each_level(const Body& body) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    body();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// At an odd address, between two bytes that must not change.
Bytes encoded(RowType type, const Floats& row) {
  constexpr std::byte kGuard{0x5A};
  Bytes bytes(row_bytes(type, std::ssize(row)) + 2, kGuard);
  encode_row(type, row, &bytes[1]);
  EXPECT_TRUE(bytes.front() == kGuard && bytes.back() == kGuard);
  return bytes;
}

Floats decoded(RowType type, const Bytes& bytes, size_t width) {
  Floats row(width + 1, 7);
  decode_row(type, &bytes[1], std::span(row).first(width));
  EXPECT_EQ(row.back(), 7);
  row.pop_back();
  return row;
}

Floats round_trip(RowType type, const Floats& row) {
  return decoded(type, encoded(type, row), row.size());
}

bool same_number(float a, float b) {
  return std::isnan(a) ? std::isnan(b) : std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b);
}

// The nearest number of `digits` binary digits and an exponent from 1 - `top` to `top`.
float rounded(float x, int digits, int top) {
  if (!std::isfinite(x) || x == 0) return x;
  const double step = std::ldexp(1.0, std::max(std::ilogb(x), 1 - top) - digits + 1);
  const double nearest = std::nearbyint(x / step) * step;
  if (std::abs(nearest) >= std::ldexp(1.0, top + 1)) return std::copysign(Limits::infinity(), x);
  return static_cast<float>(nearest);
}

Floats plain_int8(Floats row) {
  float largest = 0;
  for (const float x : row) {
    if (!std::isfinite(x)) return Floats(row.size(), Limits::quiet_NaN());
    largest = std::max(largest, std::abs(x));
  }
  const float least = std::max(largest / 127, Limits::min());
  const double step = std::ldexp(1.0, std::ilogb(least) - 15);
  double scale = std::ceil(least / step) * step;
  while (127 * scale > Limits::max()) scale -= step;
  for (float& x : row) {
    x = static_cast<float>(static_cast<double>(std::lrint(x / static_cast<float>(scale))) * scale);
  }
  return row;
}

Floats plain(RowType type, Floats row) {
  if (type == RowType::kInt8) return plain_int8(row);
  for (float& x : row) {
    if (type == RowType::kBf16) x = rounded(x, 8, 127);
    if (type == RowType::kFp16) x = rounded(x, 11, 15);
  }
  return row;
}

std::vector<Floats> awkward_rows() {
  Random random(RandomKey(1));
  std::vector<Floats> rows;
  for (int exponent = -152; exponent <= 125; ++exponent) {
    Floats& row = rows.emplace_back(1 + random.below(70));
    for (float& x : row) x = static_cast<float>(std::ldexp(random.normal(), exponent));
  }
  for (int count = 0; count < 50; ++count) {
    // Any bits at all; and ties for both 16-bit types.
    for (const uint32_t mask : {0xFFFFFFFFU, 0xFFFF8000U, 0xC7FFF000U}) {
      for (float& x : rows.emplace_back(37)) {
        x = std::bit_cast<float>(static_cast<uint32_t>(random.bits()) & mask);
      }
    }
  }
  for (const float x : {0.0F, Limits::denorm_min(), Limits::min(), 0x1p-25F, 0x1.8p-24F, 65519.99F,
                        65520.0F, Limits::max(), Limits::infinity(), Limits::quiet_NaN(),
                        std::bit_cast<float>(0x7F800001U), std::bit_cast<float>(0x7FFFFFFFU)}) {
    for (const int column : {0, 34}) {
      rows.emplace_back(35)[column] = x;
      rows.emplace_back(35)[column] = -x;
    }
  }
  return rows;
}

TEST(RowCodec, MatchesAScalarReferenceWithTheSameBytesAtEveryLevel) {
  for (const RowType type : kTypes) {
    SCOPED_TRACE(static_cast<int>(type));
    for (const Floats& row : awkward_rows()) {
      const Bytes bytes = encoded(type, row);
      const Floats expected = plain(type, row);
      at_each_level([&] {
        EXPECT_EQ(encoded(type, row), bytes);
        EXPECT_TRUE(std::ranges::equal(decoded(type, bytes, row.size()), expected, same_number))
            << ::testing::PrintToString(row);
      });
    }
  }
}

TEST(RowCodec, EncodesADecodedRowToTheSameBytes) {
  const std::vector<Floats> rows = awkward_rows();
  at_each_level([&] {
    for (const RowType type : kTypes) {
      for (const Floats& row : rows) {
        EXPECT_EQ(encoded(type, round_trip(type, row)), encoded(type, row))
            << static_cast<int>(type) << ::testing::PrintToString(row);
      }
    }
  });
}

TEST(RowCodec, Int8ErrsByHalfAStepAtMost) {
  Random random(RandomKey(2));
  Floats row(1000);
  for (float& x : row) x = static_cast<float>((2 * random.uniform()) - 1);
  EXPECT_THAT(round_trip(RowType::kInt8, row),
              ::testing::Pointwise(::testing::FloatNear(0.5001F / 127), row));
}

TEST(RowCodec, ReadsZeroBytesAsZero) {
  for (const RowType type : kTypes) {
    EXPECT_EQ(decoded(type, Bytes(row_bytes(type, 21) + 2), 21), Floats(21));
  }
}

TEST(RowCodec, KnowsTheSizeOfARow) {
  EXPECT_EQ(row_bytes(RowType::kFp32, 256), 1024);
  EXPECT_EQ(row_bytes(RowType::kBf16, 256), 512);
  EXPECT_EQ(row_bytes(RowType::kFp16, 256), 512);
  EXPECT_EQ(row_bytes(RowType::kInt8, 256), 260);
}

}  // namespace
}  // namespace hindsight::test
