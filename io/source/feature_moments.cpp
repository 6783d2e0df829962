#include <algorithm>
#include <numeric>

#include <hindsight/io/source/feature_moments.h>

namespace hindsight {

ColumnMoments ColumnMoments::among(double rows) const {
  if (rows <= count) return *this;
  const double share = count / rows;
  return {rows, mean * share, squares + (mean * mean * share * (rows - count))};
}

MomentsTally::MomentsTally(int64_t width)
    : origins_(width), counts_(width), sums_(width), squares_(width), without_origin_(width) {
  std::iota(without_origin_.begin(), without_origin_.end(), 0);
}

void MomentsTally::add_row(std::span<const float> row) {
  std::erase_if(without_origin_, [&](int32_t column) {
    origins_[column] = row[column];
    return row[column] != 0;
  });
  // Without a branch, so that it is vectorised.
  for (size_t column = 0; column < row.size(); ++column) {
    const double counted = row[column] != 0 ? 1.0F : 0.0F;
    const double distance = row[column] - (counted * origins_[column]);
    counts_[column] += counted;
    sums_[column] += distance;
    squares_[column] += distance * distance;
  }
}

void MomentsTally::add_entries(std::span<const int32_t> columns, std::span<const float> values) {
  for (size_t at = 0; at < values.size(); ++at) {
    if (values[at] == 0) continue;
    const int32_t column = columns[at];
    if (counts_[column] == 0) origins_[column] = values[at];
    const double distance = values[at] - origins_[column];
    counts_[column] += 1;
    sums_[column] += distance;
    squares_[column] += distance * distance;
  }
}

void MomentsTally::add(const Features& rows) {
  if (rows.sparse()) {
    add_entries(rows.columns, rows.values);
    return;
  }
  for (int64_t at = 0; at < std::ssize(rows.values); at += rows.width) {
    add_row(std::span(rows.values).subspan(at, rows.width));
  }
}

std::vector<ColumnMoments> MomentsTally::finish() const {
  std::vector<ColumnMoments> columns(counts_.size());
  for (size_t column = 0; column < columns.size(); ++column) {
    if (counts_[column] == 0) continue;
    const double distance = sums_[column] / counts_[column];
    columns[column] = {counts_[column], origins_[column] + distance,
                       std::max(squares_[column] - (sums_[column] * distance), 0.0)};
  }
  return columns;
}

}  // namespace hindsight
