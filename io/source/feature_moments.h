#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <hindsight/io/dataset.h>

namespace hindsight {

/// Describes the non-zeros of a feature column. Its zeros follow from the number of rows, so dense
/// and sparse features give the same, and nodes without a row leave no trace.
struct ColumnMoments {
  double count = 0;
  double mean = 0;
  double squares = 0;  ///< Of their distances from that mean.

  /// The moments of the whole column, given that zeros fill it up to `rows` values.
  ColumnMoments among(double rows) const;
};

/// Measures each column. The same values in the same order give the same bits.
class MomentsTally {
 public:
  static constexpr int64_t kBytesPerColumn = 56;  ///< With the result.

  explicit MomentsTally(int64_t width);

  void add_row(std::span<const float> row);
  void add_entries(std::span<const int32_t> columns, std::span<const float> values);
  void add(const Features& rows);
  std::vector<ColumnMoments> finish() const;

 private:
  // Sums are taken around a column's first non-zero, so that a large mean does not cancel.
  std::vector<double> origins_;
  std::vector<double> counts_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::vector<int32_t> without_origin_;
};

}  // namespace hindsight
