#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/storage/workload.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

/// How a run's batches read the graph, which decides what its stores hold and cache.
struct ReadPattern {
  bool histories = true;  ///< Whether any pass pulls from histories.
  bool anywhere = false;  ///< Whether a batch reads any node, and not just its clusters and halo.
  bool foreseen = true;   ///< Whether an epoch's reads are known before it starts.

  bool operator==(const ReadPattern&) const = default;
};

/// Where a run keeps its data, and how it batches it.
struct Placement {
  ReadPattern reads;
  bool histories_on_disk = false;
  bool features_on_disk = false;
  bool topology_on_disk = false;
  int64_t parts = 1;
  int64_t batch_size = 1;
  int64_t eval_clusters = 0;  ///< In a batch of layer-wise inference, if not `batch_size`.
  Batching batching = Batching::kRegroup;
  int64_t cached_rows = 0;  ///< Of each history and of the features, where they are on disk.
  /// In the file of each of those, once they are laid out.
  std::optional<int64_t> file_rows;
  Place embedding_place = Place::kRam;
  int64_t cached_embedding_rows = 0;
  int64_t cached_remote_rows = 0;    ///< Of other ranks' features.
  int64_t seeds = 0;                 ///< In a sampled batch; 0 unless it trains on samples.
  bool gradients = false;            ///< Whether there are gradient histories.
  bool keep_sums = false;            ///< Whether the aggregate of the features is kept.
  bool small_clusters = false;       ///< Whether `parts` was chosen to mix the classes.
  bool graph_on_device = false;      ///< Whether an accelerator holds a ResidentGraph.
  int64_t hot_feature_rows = 0;      ///< What it holds of the features otherwise.
  int64_t resident_batch_bytes = 0;  ///< The most that it holds of batches that come again.

  bool operator==(const Placement&) const = default;

  bool rows_on_disk() const { return histories_on_disk || features_on_disk; }
  bool embedding_on_disk() const { return embedding_place == Place::kDisk; }
  bool anything_on_disk() const {
    return rows_on_disk() || topology_on_disk || embedding_on_disk();
  }
};

/// One way to run a workload. Each store tells from this what it would take.
struct Sizing {
  const Workload& work;
  const TrainOptions& options;
  const CutSizes& cut;
  const BatchSizes& batches;
  const Placement& placement;

  bool accelerated() const { return work.free_device_bytes.has_value(); }
  /// The part of `all` that the rank with most nodes holds.
  int64_t held(int64_t all) const;
  int64_t own_nodes() const { return held(work.graph.nodes); }
  PlanItem where_it_computes(std::string name, int64_t bytes) const {
    return {std::move(name), accelerated() ? bytes : 0, accelerated() ? 0 : bytes};
  }
};

/// What an accelerator holds of a graph whose batches it makes by itself.
struct ResidentGraph {
  int64_t nodes = 0;
  EdgeId edges = 0;
  bool weighted = false;
  int64_t attribute_width = 0;
  int64_t feature_width = 0;  ///< 0 if the features stay on the host.

  /// With each node's offset, degree, id and normaliser.
  int64_t edge_bytes() const {
    return (20 * nodes) + (4 * edges * (1 + (weighted ? 1 : 0) + attribute_width));
  }
  int64_t feature_bytes() const { return 4 * nodes * feature_width; }
  /// The other half is for batches, and for drawing samples.
  bool fits(int64_t free_bytes) const { return edge_bytes() + feature_bytes() <= free_bytes / 2; }
  /// Of the features alone, in that half.
  int64_t rows_that_fit(int64_t free_bytes) const {
    return feature_width == 0 ? 0 : std::min(nodes, free_bytes / 2 / (4 * feature_width));
  }
};

/// At least; see Placement::keep_sums.
constexpr int64_t kNodesSummedAtOnce = 1 << 13;

/// The part of `all` that a rank with this share holds.
int64_t held_part(int64_t all, double share);

/// Where no schedule lists the reads, the rows that are read most stand in for the planned ones.
CachePolicy unplanned(CachePolicy policy);
/// The cache of features that come from other ranks.
CachePolicy remote_cache_policy(const TrainOptions& options, const ReadPattern& reads);
/// The cache of rows on disk. No schedule foresees what other ranks will ask for.
CachePolicy disk_cache_policy(const TrainOptions& options, const ReadPattern& reads = {});

/// LoaderOptions::kept_bytes and LoaderOptions::prefetch.
int64_t kept_adjacency_bytes(const TrainOptions& options, const Placement& placement);
std::optional<int64_t> prefetched_batches(const TrainOptions& options, const Placement& placement);
int64_t workers_beside_accelerator(const Ranks& ranks);

}  // namespace hindsight
