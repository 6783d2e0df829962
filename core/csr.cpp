#include <algorithm>
#include <utility>

#include <hindsight/core/csr.h>
#include <hindsight/core/parallel.h>

namespace hindsight {

// Bands of rows are counted and placed side by side, which gives what one band would.
Csr transpose(const Csr& matrix) {
  // Each band has a counter for every column, so it must have many more entries than that.
  const int64_t least_entries = std::max<int64_t>(4 * matrix.num_columns, 1 << 14);
  const int64_t bands =
      std::clamp<int64_t>(matrix.num_entries() / least_entries, 1, thread_count());
  const auto first_row = [&](int64_t band) { return matrix.num_rows() * band / bands; };
  std::vector<std::vector<EdgeId>> next(bands);
  parallel_for(bands, 1, [&](int64_t band, int64_t) {
    next[band].resize(matrix.num_columns);
    const EdgeId end = matrix.offsets[first_row(band + 1)];
    for (EdgeId e = matrix.offsets[first_row(band)]; e < end; ++e) ++next[band][matrix.columns[e]];
  });

  Csr result{.num_columns = matrix.num_rows(),
             .offsets = std::vector<EdgeId>(matrix.num_columns + 1),
             .columns = std::vector<int32_t>(matrix.columns.size()),
             .values = std::vector<float>(matrix.values.size())};
  EdgeId placed = 0;
  for (int64_t column = 0; column < matrix.num_columns; ++column) {
    for (std::vector<EdgeId>& counts : next) placed += std::exchange(counts[column], placed);
    result.offsets[column + 1] = placed;
  }

  parallel_for(bands, 1, [&](int64_t band, int64_t) {
    const int64_t end = first_row(band + 1);
    for (int64_t row = first_row(band); row < end; ++row) {
      for (EdgeId entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
        const EdgeId place = next[band][matrix.columns[entry]]++;
        result.columns[place] = static_cast<int32_t>(row);
        if (!matrix.values.empty()) result.values[place] = matrix.values[entry];
      }
    }
  });
  return result;
}

}  // namespace hindsight
