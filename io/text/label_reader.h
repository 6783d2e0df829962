#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hindsight/io/dataset.h>
#include <hindsight/io/text/table.h>

namespace hindsight::text {

/// Gathers the labels of a table's rows. Classes are numbered in the order of NodeNames.
class LabelReader {
 public:
  /// Several `columns` are multi-label, and none give no labels. `layout` must outlive it.
  LabelReader(const Layout& layout, std::vector<size_t> columns)
      : layout_(&layout), columns_(std::move(columns)) {}

  void read_row(Table& table);
  /// Throws InputError if the column does not hold classes. Call it once.
  Labels finish(const Reporter& reporter);

 private:
  int32_t read_class(const Table& table);
  void read_memberships(Table& table);
  Labels number_classes(const Reporter& reporter);

  const Layout* layout_;
  std::vector<size_t> columns_;
  std::vector<int32_t> values_;  ///< Codes of `classes_`, or the zeros and ones of multi-labels.
  IdDictionary classes_;
  IdSet used_;
  bool fractions_ = false;
  std::string missing_word_;  ///< The first cell that is not empty and yet stands for no label.
};

}  // namespace hindsight::text
