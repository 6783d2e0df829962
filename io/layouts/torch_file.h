#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/arrays/array.h>
#include <hindsight/io/load.h>

namespace hindsight::layouts {

inline constexpr int64_t kLargestTorchPickle = int64_t{32} << 20;
inline constexpr int64_t kMostTorchGraphs = 1'000'000;

/// Where a tensor's elements are in a storage. A vector counts as one column.
struct TorchTensor {
  const ZipMember* storage = nullptr;
  /// Kept open if the tensor is only part of it, so that it is checked once and not for each part.
  std::shared_ptr<const Seekable> shared_storage;
  std::string dtype;
  int64_t offset = 0;
  std::array<int64_t, 2> shape = {0, 1};
  std::array<int64_t, 2> strides = {1, 1};
};

struct TorchGraph {
  TorchTensor x;
  TorchTensor edge_index;
  TorchTensor y;
  TorchTensor edge_attr;  ///< Without a storage if the graph has none.
};

/// Whether torch.save made the archive.
bool is_torch_archive(const ZipArchive& archive);

/// The three sequences of dicts in an archive from torch.save, whose pickle is parsed and never
/// run. They are valid while a copy of `archive` lives. Throws InputError for anything else.
std::array<std::vector<TorchGraph>, 3> read_torch_graphs(const ZipArchive& archive,
                                                         const LoadOptions& options);

Array open_tensor(const ZipArchive& archive, const TorchTensor& tensor, std::string name);

}  // namespace hindsight::layouts
