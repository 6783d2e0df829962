#pragma once

#include <array>
#include <vector>

#include <hindsight/io/table/node_table.h>
#include <hindsight/io/table/row_reader.h>

namespace hindsight::table {

/// Finds a table's column of splits, or its masks. Throws InputError where that is ambiguous.
void choose_split(NodeColumns& chosen, const LoadOptions& options);

/// Whether its name says that it is a mask or the split. It is then no feature, even if unused.
bool holds_a_split(const Columns& table, size_t column, const LoadOptions& options);

/// Gathers the nodes for training, validation and test from a table's rows.
class SplitReader {
 public:
  /// `columns` must outlive it.
  explicit SplitReader(const NodeColumns& columns) : columns_(&columns) {}

  void read_row(RowReader& reader, IdCode id);
  /// Call it once. A graph that `follows_training` need not have all the named values.
  std::array<std::vector<IdCode>, 3> finish(bool follows_training);

 private:
  void read_value(RowReader& reader, size_t column, IdCode id);

  const NodeColumns* columns_;
  /// The last two are `eval` and `holdout`, whose meaning depends on the other values.
  std::array<std::vector<IdCode>, 5> nodes_;
};

}  // namespace hindsight::table
