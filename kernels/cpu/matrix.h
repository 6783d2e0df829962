#pragma once

#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

#include <hindsight/core/ids.h>

namespace hindsight::cpu {

/// A row-major matrix in someone else's memory. One without `data` is absent.
template <typename T>
struct MatrixView {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;  ///< Elements from one row to the next.

  explicit operator bool() const { return data != nullptr; }
  [[gnu::always_inline]] T* row(int64_t index) const { return data + (index * stride); }

  /// Rows `begin` to `end - 1`. A part of an absent matrix is absent.
  MatrixView slice(int64_t begin, int64_t end) const {
    return data == nullptr ? MatrixView() : MatrixView{row(begin), end - begin, cols, stride};
  }

  operator MatrixView<const T>() const  // NOLINT(*-explicit-*): as T* becomes const T*
    requires(!std::is_const_v<T>)
  {
    return {data, rows, cols, stride};
  }
};

using Matrix = MatrixView<float>;
using ConstMatrix = MatrixView<const float>;

/// A bit per element of a matrix. The layout within a row belongs to the SIMD level.
using BitMatrix = MatrixView<uint8_t>;
using ConstBitMatrix = MatrixView<const uint8_t>;

/// The rows `ids` of `matrix`, or all its rows if there are no `ids`.
struct IndexedRows {
  ConstMatrix matrix;
  const NodeId* ids = nullptr;
  const float* extra = nullptr;  ///< Of the same stride. A negative id stands for its row `~id`.

  // A call from a kernel would spill all its vector registers, for each edge.
  [[gnu::always_inline]] const float* row(int64_t index) const {
    if (ids == nullptr) return matrix.row(index);
    const NodeId id = ids[index];
    // Selections rather than a branch, which would be a coin toss.
    return (id < 0 ? extra : matrix.data) + ((id < 0 ? ~id : id) * matrix.stride);
  }
};

/// The processor does not fetch scattered rows ahead by itself.
inline void prefetch_row(const float* row, int64_t cols) {
  for (int64_t column = 0; column < cols; column += 16) __builtin_prefetch(row + column);
}

inline constexpr int64_t kFloatsPerLine = 16;

constexpr int64_t whole_lines(int64_t floats) {
  return (floats + kFloatsPerLine - 1) / kFloatsPerLine * kFloatsPerLine;
}

/// A stride of an odd number of lines, which spreads a column over all cache sets.
constexpr int64_t spread_stride(int64_t cols) { return whole_lines(cols) | kFloatsPerLine; }

/// Uninitialised floats that start on a cache line.
class AlignedFloats {
 public:
  /// Makes room for `count`. If that takes new memory, the old values are lost.
  float* reserve(int64_t count) {
    if (count > count_ || !floats_) {
      floats_.reset(static_cast<float*>(::operator new(count * sizeof(float), kAlignment)));
      count_ = count;
    }
    return data();
  }
  float* data() const { return floats_.get(); }

 private:
  static constexpr std::align_val_t kAlignment{kFloatsPerLine * sizeof(float)};
  struct Free {
    void operator()(float* floats) const { ::operator delete(floats, kAlignment); }
  };

  std::unique_ptr<float, Free> floats_;
  int64_t count_ = 0;
};

}  // namespace hindsight::cpu
