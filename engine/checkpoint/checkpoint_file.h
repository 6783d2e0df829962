#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/train_result.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/stored/stored_dataset.h>

// The layout is in docs/file-formats.md.

namespace hindsight {

using ByteSink = std::function<void(std::span<const std::byte>)>;
using ByteSource = std::function<void(std::span<std::byte>)>;
/// Writes one part of a checkpoint, as the file reaches it.
using PartWriter = std::function<void(const ByteSink&)>;

/// A tensor that stays where it is, in a model or in a file, so that no budget pays for a copy.
struct SavedTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  int64_t bytes = 0;
  std::function<void(const ByteSink&)> stream;  ///< Hands over those bytes, in order.
};

/// What is saved of learned vectors, beside their values.
struct SavedEmbedding {
  int64_t name_bytes = 0;
  bool best = false;    ///< Whether the best epoch's rows come before the last one's.
  int64_t moments = 0;  ///< The optimiser's numbers for each weight.
  int64_t steps = 0;
};

struct Checkpoint {
  TrainedGraph graph;
  std::vector<EpochReport> epochs;
  std::map<std::string, SavedTensor> arrays;
  SavedEmbedding embedding;
  /// Whether the histories' part has their rows, and not only gradients.
  bool stale_histories = false;
  std::optional<int64_t> gradient_block_rows;  ///< See GradientHistories::block_rows.
  /// What was asked of each cut that is among the arrays; see keep_cut.
  std::map<std::string, CutRecord> cuts;
};

/// Replaces the file at `path`, whole or not at all. `write_histories` may be null, and
/// `write_embedding` is null unless the graph has learned vectors.
void write_checkpoint(const std::filesystem::path& path, const std::shared_ptr<Disk>& disk,
                      const Checkpoint& checkpoint, const PartWriter& write_histories,
                      const PartWriter& write_embedding = nullptr);

struct OpenCheckpoint {
  Checkpoint contents;
  // Each reads on where it stopped, and is null if its part was left out.
  ByteSource vocabulary;
  ByteSource embedding;
  ByteSource histories;
};

/// Throws InputError, naming the file, if it is missing, damaged or of a later version.
OpenCheckpoint open_checkpoint(const std::filesystem::path& path,
                               const std::shared_ptr<Disk>& disk);

}  // namespace hindsight
