#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/io/dataset.h>
#include <hindsight/io/table/row_reader.h>

namespace hindsight::table {

/// Gathers the labels of a table's rows. Classes are numbered by value if all are integers, and
/// otherwise in the order of NodeNames.
class LabelReader {
 public:
  /// Several values in `columns` are multi-label. `table` and `options` must outlive it.
  LabelReader(const Columns& table, ColumnList columns, const LoadOptions& options)
      : table_(&table),
        columns_(std::move(columns)),
        width_(table.count_values(columns_)),
        options_(&options),
        classes_(options, /*exact=*/true) {}

  void read_row(RowReader& reader);
  /// Call it once.
  Labels finish();

 private:
  void read_class(RowReader& reader);
  void read_memberships(RowReader& reader);
  bool are_codes() const;
  void read_floats_as_integers();
  Labels number_classes();

  const Columns* table_;
  ColumnList columns_;
  int64_t width_;
  const LoadOptions* options_;
  std::vector<int32_t> values_;  ///< Codes of `classes_`, or the zeros and ones of multi-labels.
  IdDictionary classes_;
  IdSet used_;
};

}  // namespace hindsight::table
