#pragma once

// The device kernels that sum along a matrix. Their threads work in teams: each member gathers its
// part into memory that the team shares, and once all have, some combine the parts. The order of
// every sum follows from the shape alone.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include <hindsight/kernels/device/row_elements.h>

namespace hindsight::device {

inline constexpr int kTeamSize = 256;

template <typename Kernel>
concept Teamed = requires { typename Kernel::Shared; };

/// How teams cover a matrix. A team has `side_by_side` lanes of every `chunks`th band of rows.
struct TeamShape {
  int64_t rows;
  int64_t lanes;
  int side_by_side;  ///< It divides the size of a team.
  int chunks;

  constexpr int band() const { return kTeamSize / side_by_side; }
  constexpr int64_t teams() const { return chunks * ((lanes + side_by_side - 1) / side_by_side); }
};

/// Sums `Terms::kSums` values for each column, over the rows of a chunk. `terms.add` gives a lane's
/// values, and `finish` takes a column's sums. They are doubles, so that a variance survives any
/// mean.
template <typename Terms, typename Finish>
struct SumColumns {
  static constexpr int kValues = Terms::kColumns * Terms::kSums;
  using Shared = std::array<std::array<double, kTeamSize>, kValues>;

  Terms terms;
  Finish finish;
  TeamShape shape;

  HINDSIGHT_ANYWHERE void gather(int64_t team, int member, Shared& shared) const {
    const int64_t lane = lane_of(team, member);
    const int64_t first = (team % shape.chunks * shape.band()) + (member / shape.side_by_side);
    const int64_t stride = int64_t{shape.chunks} * shape.band();
    std::array<double, kValues> sums{};
    if (lane < shape.lanes) {
      HINDSIGHT_OVERLAP_LOADS
      for (int64_t row = first; row < shape.rows; row += stride)
        terms.add(sums, (row * shape.lanes) + lane, lane);
    }
    for (int v = 0; v < kValues; ++v) shared[v][member] = sums[v];
  }

  HINDSIGHT_ANYWHERE void combine(int64_t team, int member, const Shared& shared) const {
    const int64_t lane = lane_of(team, member);
    const int column = member / shape.side_by_side;
    if (column >= Terms::kColumns || lane >= shape.lanes) return;
    std::array<double, Terms::kSums> sums{};
    for (int other = member % shape.side_by_side; other < kTeamSize; other += shape.side_by_side) {
      for (int s = 0; s < Terms::kSums; ++s) sums[s] += shared[(column * Terms::kSums) + s][other];
    }
    finish((((team % shape.chunks * shape.lanes) + lane) * Terms::kColumns) + column, sums);
  }

 private:
  HINDSIGHT_ANYWHERE int64_t lane_of(int64_t team, int member) const {
    return (team / shape.chunks * shape.side_by_side) + (member % shape.side_by_side);
  }
};

/// The sums of all chunks: the Finish of a first launch, and the Terms of a second.
template <int kCount>
struct ChunkSums {
  static constexpr int kColumns = 1;
  static constexpr int kSums = kCount;

  std::array<double, kSums>* sums;

  HINDSIGHT_ANYWHERE void operator()(int64_t i, const std::array<double, kSums>& found) const {
    sums[i] = found;
  }
  HINDSIGHT_ANYWHERE void add(std::array<double, kSums>& all, int64_t i, int64_t /*lane*/) const {
    for (int s = 0; s < kSums; ++s) all[s] += sums[i][s];
  }
};

template <typename Terms>
using SumChunks = SumColumns<Terms, ChunkSums<Terms::kSums>>;
template <typename Finish>
using JoinChunks = SumColumns<ChunkSums<Finish::kSums>, Finish>;

struct StoreTotals {
  static constexpr int kSums = 1;

  float* out;
  double scale;

  HINDSIGHT_ANYWHERE void operator()(int64_t column, const std::array<double, 1>& sums) const {
    out[column] = static_cast<float>(sums[0] * scale);
  }
};

/// Rounds a float32 to the bits of the nearest bfloat16, with ties to even.
HINDSIGHT_ANYWHERE inline uint16_t to_bfloat16(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof(bits));
  const bool nan = (bits & 0x7fffffffU) > 0x7f800000U;  // Rounding could make it infinite.
  return nan ? 0x7fc0U : (bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U;
}

/// Writes the gradient of EndSum's `sum`, in the type that the products after it take. Its column
/// sums are the gradient of the bias.
template <int kLaneColumns>
struct PassGradient {
  static constexpr int kColumns = kLaneColumns;
  static constexpr int kSums = 1;

  PassedGradient gradient;
  float* wide;  ///< Either may be null.
  uint16_t* narrow;

  HINDSIGHT_ANYWHERE void add(std::array<double, kColumns>& sums, int64_t i,
                              int64_t /*lane*/) const {
    const Floats<kColumns> values = gradient.at<kColumns>(i);
    for (int c = 0; c < kColumns; ++c) sums[c] += values[c];
    if (wide != nullptr) store_lane(wide, i, values);
    if (narrow == nullptr) return;
    Pack<uint16_t, kColumns> rounded{};
    for (int c = 0; c < kColumns; ++c) rounded[c] = to_bfloat16(values[c]);
    store_lane(narrow, i, rounded);
  }
};

/// The Euclidean distances between the rows of two matrices, a few rows to a team.
struct RowDistances {
  static constexpr int kMembersPerRow = 8;
  static constexpr int kRows = kTeamSize / kMembersPerRow;
  using Shared = std::array<float, kTeamSize>;

  const float* a;
  const float* b;
  float* out;
  int64_t rows;
  int64_t width;

  HINDSIGHT_ANYWHERE void gather(int64_t team, int member, Shared& shared) const {
    const int64_t row = (team * kRows) + (member / kMembersPerRow);
    const int64_t end = row < rows ? (row + 1) * width : 0;
    float sum = 0;
    HINDSIGHT_OVERLAP_LOADS
    for (int64_t i = (row * width) + (member % kMembersPerRow); i < end; i += kMembersPerRow)
      sum += (a[i] - b[i]) * (a[i] - b[i]);
    shared[member] = sum;
  }

  HINDSIGHT_ANYWHERE void combine(int64_t team, int member, const Shared& shared) const {
    if (member >= kRows || (team * kRows) + member >= rows) return;
    float sum = 0;
    for (int part = 0; part < kMembersPerRow; ++part)
      sum += shared[(member * kMembersPerRow) + part];
    out[(team * kRows) + member] = sqrtf(sum);
  }
};

}  // namespace hindsight::device
