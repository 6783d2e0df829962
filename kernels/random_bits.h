#pragma once

// The random bits behind dropout and noise. They are a hash of key, row and column, so they depend
// on neither the thread count, the SIMD level nor the storage, and a backward pass can draw them
// again instead of keeping a mask.

#include <algorithm>
#include <cstdint>

#include <hindsight/core/random.h>

namespace hindsight {

struct RowBits {
  // The mixing steps are those of Chris Wellons's `lowbias32`.
  static constexpr uint32_t kColumnStep = 0x9e3779b9U;
  static constexpr uint32_t kFirstFactor = 0x7feb352dU;
  static constexpr uint32_t kSecondFactor = 0x846ca68bU;

  constexpr RowBits(RandomKey key, int64_t row)
      : start(static_cast<uint32_t>(key.with(row).bits())),
        salt(static_cast<uint32_t>(key.with(row).bits() >> 32U)) {}

  constexpr uint32_t at(int64_t column) const {
    uint32_t bits = start + (static_cast<uint32_t>(column) * kColumnStep);
    bits = (bits ^ (bits >> 16U)) * kFirstFactor;
    bits = (bits ^ (bits >> 15U) ^ salt) * kSecondFactor;
    return bits ^ (bits >> 16U);
  }

  uint32_t start;
  uint32_t salt;
};

/// Dropout that is still to be applied to some rows. With a probability of 0 there is none.
struct RowDropout {
  float probability = 0;
  RandomKey key{0};

  constexpr explicit operator bool() const { return probability > 0; }
};

/// Dropout zeroes an element whose bits are below this.
constexpr uint32_t dropout_threshold(float probability) {
  return static_cast<uint32_t>(std::min(probability * 0x1.0p32, 0x1.0p32 - 1));
}

/// What dropout multiplies the other elements by.
constexpr float dropout_scale(float probability) {
  return probability < 1 ? 1 / (1 - probability) : 0;
}

/// Whether dropout keeps the edge at `place` in Subgraph::sources(), unless that is a loop.
constexpr bool edge_survives(RandomKey key, int64_t place, float probability) {
  return probability < 1 && (key.with(place).bits() >> 32U) >= dropout_threshold(probability);
}

}  // namespace hindsight
