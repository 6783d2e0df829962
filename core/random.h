#pragma once

#include <cmath>
#include <cstdint>
#include <iterator>
#include <numbers>
#include <string_view>
#include <utility>

namespace hindsight {

/// Scrambles 64 bits, one to one. The constants are SplitMix64's (Steele, Lea and Flood, 2014).
constexpr uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebULL;
  return bits ^ (bits >> 31U);
}

/// Names one stream of random numbers, such as `RandomKey(seed).with("step").with(12)`. A draw
/// depends on its key alone: not on other draws, on the thread that makes it, or on when.
class RandomKey {
 public:
  constexpr explicit RandomKey(uint64_t seed = 0) : bits_(scramble(seed + kStep)) {}

  constexpr RandomKey with(uint64_t index) const { return RandomKey(bits_ + (index * kStep)); }
  constexpr RandomKey with(std::string_view purpose) const {
    RandomKey key = *this;
    for (const char letter : purpose) key = key.with(static_cast<unsigned char>(letter));
    return key;
  }
  constexpr uint64_t bits() const { return bits_; }

 private:
  static constexpr uint64_t kStep = 0x9e3779b97f4a7c15ULL;
  uint64_t bits_;
};

/// Draws a key's numbers one after another. The standard library's distributions differ between
/// its implementations, which would tie a seed's results to a compiler.
class Random {
 public:
  constexpr explicit Random(RandomKey key) : key_(key) {}

  constexpr uint64_t bits() { return key_.with(drawn_++).bits(); }

  /// Uniform on 0 to `count - 1`, to within count / 2^64.
  constexpr int64_t below(int64_t count) {
    return static_cast<int64_t>(bits() % static_cast<uint64_t>(count));
  }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1.0p-53; }

  double normal() {
    const double radius = std::sqrt(-2.0 * std::log(1.0 - uniform()));
    return radius * std::cos(2.0 * std::numbers::pi * uniform());
  }

  template <typename Range>
  void shuffle(Range& values) {
    for (int64_t last = std::ssize(values) - 1; last > 0; --last) {
      std::swap(values[last], values[below(last + 1)]);
    }
  }

 private:
  RandomKey key_;
  uint64_t drawn_ = 0;
};

}  // namespace hindsight
