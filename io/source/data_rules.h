#pragma once

#include <cstdint>

#include <hindsight/io/load.h>

namespace hindsight {

/// Every way in which the same files are read differently under LoadOptions::data_rules. Release
/// 0.1 has version 1, and its runs go on with the data that they had. Readers ask for a rule by its
/// name, never for the version.
struct DataRules {
  explicit DataRules(const LoadOptions& options) : version(options.data_rules) {}

  int64_t version;

  /// Data that is probably not what it seems is refused: labels, overlapping splits, ids, the ends
  /// of edges, and labels in two files. Version 1 takes it as it comes, and one-hot labels too.
  bool refuses_doubtful_data = version >= 2;
  /// A drawn split keeps each class's share.
  bool stratifies_splits = version >= 2;
  /// In version 1 every negative label means none, and `unknown` is a class.
  bool weighs_missing_labels = version >= 2;
  /// OGB's sets bring their metric, and in Python their split. `valid_mask` names a split too.
  bool follows_ogb = version >= 2;
  /// Python's arrays are amended by what lies beside them, such as a masked array's mask.
  bool amends_arrays = version >= 2;
  /// Features such as Unix times have a base subtracted before they are rounded.
  bool subtracts_bases = version >= 2;

  // These concern tables.

  /// A column that only numbers the rows is no feature, whatever its name.
  bool drops_row_numbers = version >= 2;
  /// A column of any name is the split if its cells say `train`, `val` or `test`, and a mask needs
  /// none for training beside it.
  bool finds_splits_by_content = version >= 2;
  /// Text and typed tables are read alike. In version 1 only typed ones have lists and masks, only
  /// text has weights without a flag, and a typed column `x` is the only feature.
  bool reads_all_tables_alike = version >= 2;
  /// A column `y` beside a column `x` may be a coordinate, and is then no label.
  bool knows_coordinates = version >= 2;
  /// Beside class names that are no numbers, `250.0` is not `250`.
  bool keeps_class_codes = version >= 2;
  /// An accent is the same whether it is stored with its letter or apart.
  bool joins_accents = version >= 2;
  /// In a folder, the table that --labels names may supply the features too.
  bool labels_may_hold_features = version >= 2;
};

}  // namespace hindsight
