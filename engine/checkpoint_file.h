#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <hindsight/engine/train_result.h>
#include <hindsight/engine/trained_graph.h>
#include <hindsight/io/disk/disk.h>

// The layout is in docs/file-formats.md.

namespace hindsight {

struct SavedTensor {
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<std::byte> bytes;
};

struct Checkpoint {
  TrainedGraph graph;
  std::vector<EpochReport> epochs;
  std::map<std::string, SavedTensor> arrays;
};

using ByteSink = std::function<void(std::span<const std::byte>)>;
using ByteSource = std::function<void(std::span<std::byte>)>;

/// Replaces the file at `path`, whole or not at all. `write_histories` may be null.
void write_checkpoint(const std::filesystem::path& path, const std::shared_ptr<Disk>& disk,
                      const Checkpoint& checkpoint,
                      const std::function<void(const ByteSink&)>& write_histories);

struct OpenCheckpoint {
  Checkpoint contents;
  ByteSource histories;  ///< Reads on where it stopped. Null if they were left out.
};

/// Throws InputError, naming the file, if it is missing, damaged or of a later version.
OpenCheckpoint open_checkpoint(const std::filesystem::path& path,
                               const std::shared_ptr<Disk>& disk);

}  // namespace hindsight
