#pragma once

#include <filesystem>

#include <hindsight/io/dataset.h>

namespace hindsight {

/// Writes `data` as a folder of .npy files that load_dataset and NumPy read: `edge_index` (2, E)
/// and `y` as int64, `x` as dense float32, and any `edge_weight`, `edge_attr`, `x_ids`, splits and
/// separate graphs, in `val/` and `test/`. Nodes are written under the user's ids. The folder
/// appears whole or not at all. Throws InputError if it exists and is not empty.
void save_npy_folder(const Dataset& data, const std::filesystem::path& folder);

}  // namespace hindsight
