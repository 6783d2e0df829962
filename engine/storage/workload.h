#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/io/storage.h>
#include <hindsight/partition/partition.h>

// The sizes that a run's memory follows from.

namespace hindsight {

struct Schema {
  int64_t nodes = 0;
  EdgeId edges = 0;
  bool weighted = false;
  int64_t feature_width = 0;
  std::optional<int64_t> feature_entries;  ///< If they are sparse.
  RowType feature_type = RowType::kFp32;
  int64_t label_bytes = 0;
  int64_t attribute_width = 0;  ///< Of the edges.
  int64_t id_width = 0;
  int64_t node_ids = 0;       ///< The rows of a learned table that each node reads.
  int64_t learned_width = 0;  ///< The columns that those add to its features.
  bool fetched = false;       ///< Whether the features stay with the source, and count as on disk.
  bool standardized = false;  ///< Whether batches may be, which makes sparse rows dense.

  /// Fills in `node_ids` and `learned_width` from the other widths.
  Schema with_table(int64_t dim) const;
  /// As scored by a model of `trained`, whose scaling it shares. `standardize` may be undecided.
  Schema scored_beside(const Schema& trained, std::optional<bool> standardize) const;

  bool sparse_batches() const { return feature_entries && !standardized; }

  int64_t topology_bytes() const;
  int64_t feature_bytes() const;
  /// Of so many rows in a batch.
  int64_t batch_feature_bytes(int64_t rows) const;
};

struct BatchShape {
  int64_t own = 0;
  int64_t halo = 0;
  EdgeId edges = 0;

  auto operator<=>(const BatchShape&) const = default;
};

/// The largest shape of each layer, in samples around so many seed nodes.
using SampleSizes = std::function<std::vector<BatchShape>(int64_t seeds)>;

/// The tensors that a model makes for one batch, beside its inputs.
struct StepBytes {
  int64_t training = 0;
  int64_t inference = 0;
};

struct ModelSize {
  std::vector<int64_t> history_widths;
  int64_t carried_width = 0;
  int64_t classes = 0;
  int64_t parameter_bytes = 0;
  bool normalizes = false;
  bool batch_statistics = false;
  bool reads_attributes = false;
  std::function<StepBytes(const BatchShape&)> step;
  std::function<StepBytes(const std::vector<BatchShape>& layers)> sampled_step;
  std::function<int64_t()> probe_bytes;  ///< The most that those two have taken to find out.
};

struct Workload {
  Schema graph;
  std::vector<Schema> scored;  ///< Separate graphs.
  ModelSize model;
  EmbeddingShape table;
  int64_t embedding_name_bytes = 0;
  bool trains = true;  ///< Otherwise it is one pass of inference.
  int64_t program_bytes = 0;
  std::optional<int64_t> free_device_bytes;  ///< With an accelerator.
  // For results on their way to the user.
  int64_t output_ram_bytes = 0;
  int64_t output_disk_bytes = 0;
  int64_t output_growth_bytes = 0;  ///< What they would add of a larger budget: a 16th at most.
  int64_t training_nodes = 0;
  SampleSizes samples;  ///< If it trains on samples.
  int ranks = 1;
};

struct BatchSizes {
  int64_t count = 0;
  BatchShape largest;  ///< The most of each, over the batches.
  int64_t all_halos = 0;
  std::vector<BatchShape> sample;  ///< Under sampling, where the rest is for layer-wise inference.
};

/// What follows from how a graph is cut.
struct CutSizes {
  int64_t clusters = 0;
  int64_t shared_nodes = 0;   ///< Those that another cluster reads.
  int64_t cluster_halos = 0;  ///< Summed over the clusters.
  std::function<BatchSizes(int64_t batch_size, Batching batching)> batches;
  double labeled_share = 1;  ///< Of the clusters, those with a training node.
  // The most that one rank holds. `batches` are a rank's part too.
  double node_share = 1;
  double edge_share = 1;
};

/// For a graph that is not cut yet: as if a quarter of its edges were, at random.
CutSizes estimated_cut(const Schema& graph, int64_t parts, int ranks = 1);
/// For the same: as if every edge were cut, and the nodes with most edges shared a batch.
/// `most_edges` bounds the edges that lead to any so many nodes.
CutSizes worst_cut(const Schema& graph, int64_t parts, int ranks,
                   const std::function<EdgeId(int64_t nodes)>& most_edges);
/// The `training` nodes rise, and are empty if nothing is trained.
CutSizes measured_cut(const ClusterBatches& plan, const PartitionStats& stats,
                      std::span<const NodeId> training);

}  // namespace hindsight
