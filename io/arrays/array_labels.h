#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <hindsight/io/arrays/array.h>
#include <hindsight/io/load.h>

namespace hindsight {

/// Reads labels from arrays of shape (N), (N, 1) or, multi-label, (N, C). Which values mean no
/// label is decided at the end, from all that occur.
class ArrayLabels {
 public:
  /// `name` is for messages. Each array will have `columns` values for each node.
  ArrayLabels(std::string name, int64_t columns);

  void add(const Array& y, const Reporter& reporter);
  /// Empty if no node has a label. Call it once. Throws InputError.
  Labels finish(const LoadOptions& options);

 private:
  int32_t code_of(double value);
  std::vector<double> distinct_values() const;
  std::vector<double> classes(const LoadOptions& options) const;
  void require_class_number(double value) const;
  void require_membership(double value) const;
  int64_t first_node_with(double value) const;
  void renumber(const std::vector<double>& classes, bool by_place);

  std::string name_;
  int64_t columns_;
  // A plain class number stands for itself, NaN is kUnlabeled, and other values have lower codes.
  std::vector<int32_t> codes_;
  std::vector<bool> plain_values_;
  std::map<double, int32_t> other_values_;
  bool has_nan_ = false;
};

/// The labels in one array.
Labels read_labels(const Array& y, const LoadOptions& options);

}  // namespace hindsight
