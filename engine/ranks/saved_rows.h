#pragma once

#include <functional>

#include <ATen/core/Tensor.h>

#include <hindsight/core/reporter.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/ranks/shard.h>

namespace hindsight {

/// Where the rows of a matrix go that has one for each of the rising `ids`.
std::vector<RowBlock> blocks_of(std::span<const NodeId> ids);

/// Cuts so many float32 rows into pieces of a few MiB.
void for_each_row_range(int64_t rows, int64_t width, std::string_view task,
                        const Reporter& reporter, const std::function<void(NodeRange)>& visit);

/// Moves float32 rows to and from a checkpoint, a piece at a time. The bytes are the same
/// however they are divided: all ranks send their rows to the first, and each reads the whole.
struct SavedRows {
  const Shard& shard;
  int64_t width;
  Reporter reporter;

  /// The rising `places` are among this rank's rows, and the tensors on the CPU.
  using Read = std::function<at::Tensor(std::span<const NodeId> places)>;
  using Write = std::function<void(std::span<const NodeId> places, const at::Tensor& rows)>;

  void save(std::string_view task, const Read& read, const ByteSink& out) const;
  void load(std::string_view task, const ByteSource& in, const Write& write) const;
};

/// Reads past so many bytes.
void skip_bytes(const ByteSource& in, int64_t bytes);

}  // namespace hindsight
