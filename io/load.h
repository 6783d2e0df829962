#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/storage.h>
#include <hindsight/io/table_options.h>

namespace hindsight {

struct LoadOptions {
  /// Keeps the edges as they are listed. Otherwise each runs both ways, and repeats are merged.
  bool directed = false;
  /// Scales each feature row so that its absolute values sum to 1. Rows of zeros stay.
  bool normalize_features = false;
  /// Draws the split of a source that has none.
  uint64_t split_seed = 0;
  /// Sources of separate graphs to validate and test on, in place of any that the source brings.
  std::string val_data;
  std::string test_data;
  bool read_labels = true;  ///< Otherwise labels, splits and separate graphs are passed over.
  Reporter reporter;
  DiskOptions disk;  ///< How a stored dataset is read.
  /// Keeps the datasets that are asked for by name. By default `downloads` in cache_folder().
  std::filesystem::path root;
  /// An HTTP or HTTPS address that has the publishers' files, to download from in their place.
  std::string mirror;
  bool original_data = false;  ///< Downloads `cluster` and `pattern` instead of generating them.
  int64_t split = 0;           ///< Which to use of the several splits that a source brings, from 0.
  TableOptions tables;         ///< With `tables.edges`, the source may be empty.
  /// The labels that mean no label, in place of the usual ones; or just `none`.
  std::vector<std::string> missing_labels;
  /// Each accepts what is otherwise refused as a likely mistake: labels that look like quantities
  /// or names, a feature that is a copy of the labels, and nodes that are in several splits.
  bool labels_are_classes = false;
  bool allow_label_copy = false;
  bool allow_split_overlap = false;
  /// A bound on the process's RAM, in bytes. Tables whose ids would break it are refused.
  std::optional<int64_t> memory;
  /// 1 in the runs of release 0.1, which go on with the split, labels and features that they had.
  int64_t data_rules = 2;
};

/// Reads a dataset into RAM, ready to train on and validated. `source` is a path, whose format is
/// told from its content, or where no such path exists a name such as `cora`. Whatever is
/// decided on the way, such as a split, is reported as a notice. A source without features or
/// labels loads too. Throws InputError.
Dataset load_dataset(const std::string& source, const LoadOptions& options = {});

/// Writes `data` as a folder of .npy files that load_dataset and NumPy read: `edge_index` (2, E)
/// and `y` as int64, `x` as dense float32, and any `edge_weight`, `edge_attr`, `x_ids`, splits and
/// separate graphs, in `val/` and `test/`. Nodes are written under the user's ids. The folder
/// appears whole or not at all. Throws InputError if it exists and is not empty.
void save_npy_folder(const Dataset& data, const std::filesystem::path& folder);

}  // namespace hindsight
