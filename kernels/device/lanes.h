#pragma once

// How the device kernels see a matrix: each row is divided into lanes of a few columns, which a
// thread loads at once.

#include <array>
#include <cstdint>

#include <hindsight/core/ids.h>
#include <hindsight/kernels/device/anywhere.h>
#include <hindsight/kernels/random_bits.h>

namespace hindsight::device {

/// The columns of a wide lane. A matrix whose width or address does not suit them has lanes of one.
inline constexpr int kWide = 4;

template <typename T, int kColumns>
struct alignas(kColumns * sizeof(T)) Pack : std::array<T, kColumns> {};

template <int kColumns>
using Floats = Pack<float, kColumns>;

/// Lane `index` of an array, counted over all its rows.
template <int kColumns, typename T>
HINDSIGHT_ANYWHERE Pack<T, kColumns> load_lane(const T* data, int64_t index) {
  return reinterpret_cast<const Pack<T, kColumns>*>(data)[index];
}

/// The same, with `absent` in each column if `data` is null.
template <int kColumns, typename T>
HINDSIGHT_ANYWHERE Pack<T, kColumns> load_lane_or(const T* data, int64_t index, T absent) {
  if (data != nullptr) return load_lane<kColumns>(data, index);
  Pack<T, kColumns> all{};
  for (T& value : all) value = absent;
  return all;
}

template <int kColumns, typename T>
HINDSIGHT_ANYWHERE void store_lane(T* data, int64_t index, const Pack<T, kColumns>& values) {
  reinterpret_cast<Pack<T, kColumns>*>(data)[index] = values;
}

/// A kernel's random key. One that is recorded for later steps reads it from the device's memory.
struct KeySlot {
  RandomKey given{0};
  const RandomKey* stored = nullptr;

  HINDSIGHT_ANYWHERE RandomKey get() const { return stored != nullptr ? *stored : given; }
};

/// Dropout, with the bits that the CPU kernels draw.
struct Dropping {
  bool applies = false;
  uint32_t threshold = 0;
  float scale = 1;
  KeySlot key;

  template <int kColumns>
  HINDSIGHT_ANYWHERE void apply(Floats<kColumns>& values, int64_t row, int64_t lane) const {
    if (!applies) return;
    const RowBits bits(key.get(), row);
    for (int c = 0; c < kColumns; ++c)
      values[c] = bits.at((lane * kColumns) + c) < threshold ? 0 : values[c] * scale;
  }
};

}  // namespace hindsight::device
