#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <hindsight/engine/train_options.h>

namespace hindsight {

/// Where a run keeps its data, and how it batches it.
struct Placement {
  bool histories_on_disk = false;
  bool features_on_disk = false;
  bool topology_on_disk = false;
  int64_t parts = 1;
  int64_t batch_size = 1;
  Batching batching = Batching::kRegroup;
  int64_t cached_rows = 0;  ///< Of each history and of the features, where they are on disk.
  /// In the file of each of those, once they are laid out.
  std::optional<int64_t> file_rows;
  Place embedding_place = Place::kRam;
  int64_t cached_embedding_rows = 0;
  int64_t cached_remote_rows = 0;  ///< Of other ranks' features.
  int64_t seeds = 0;               ///< In a sampled batch; 0 unless it trains on samples.
  bool gradients = false;          ///< Whether there are gradient histories.
  bool small_clusters = false;     ///< Whether `parts` was chosen to mix the classes.

  bool rows_on_disk() const { return histories_on_disk || features_on_disk; }
  bool embedding_on_disk() const { return embedding_place == Place::kDisk; }
  bool anything_on_disk() const { return rows_on_disk() || topology_on_disk || embedding_on_disk(); }
};

/// The part of `all` that a rank with this share holds.
int64_t held_part(int64_t all, double share);

// The rules that the footprint shares with the code that allocates.

/// The columns that layer-wise inference holds for every node, if the histories do not.
int64_t inference_scratch_width(const std::vector<int64_t>& widths);
/// Whether histories of only the shared nodes save memory, although layer-wise inference then needs
/// room for one layer of all nodes, or two where the width changes.
bool dropping_unshared_rows_saves(const std::vector<int64_t>& widths, int64_t shared_nodes,
                                  int64_t nodes);
int64_t pool_buffers(const HistoryOptions& options, int64_t histories);
/// For LoaderOptions.
int64_t kept_adjacency_bytes(const TrainOptions& options, const Placement& placement);
int64_t workers_beside_accelerator(const Ranks& ranks);
std::optional<int64_t> prefetched_batches(const TrainOptions& options, const Placement& placement);

}  // namespace hindsight
