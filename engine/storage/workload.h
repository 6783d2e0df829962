#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/schema.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/partition/partition.h>

// The sizes that a run's memory follows from.

namespace hindsight {

class MethodNeeds;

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
  std::vector<int64_t> carried_widths;
  int64_t parameter_bytes = 0;
  bool normalizes = false;
  bool batch_statistics = false;
  bool reads_attributes = false;
  std::function<StepBytes(const BatchShape&)> step;
  std::function<StepBytes(const std::vector<BatchShape>& layers)> sampled_step;
  std::function<int64_t()> probe_bytes;  ///< The most that those two have taken to find out.
};

/// What the task adds to the sizes of a run.
struct TaskSize {
  int64_t outputs = 0;        ///< The width of the model's result.
  int64_t strata = 0;         ///< The kinds of node that each batch should mix, such as classes.
  int64_t scoring_bytes = 0;  ///< What scoring holds for each node of the graph.
};

struct Workload {
  Schema graph;
  std::vector<Schema> scored;  ///< Separate graphs.
  ModelSize model;
  TaskSize task;
  const MethodNeeds* method = nullptr;
  EmbeddingShape embedding;
  int64_t embedding_name_bytes = 0;
  bool trains = true;  ///< Otherwise it is one pass of inference.
  /// Whether the user left both the clusters and the batches open. Given ones yield the same bits
  /// in every store, so they get nothing unasked that changes the rounding.
  bool batches_open = false;
  int64_t program_bytes = 0;
  std::optional<int64_t> free_device_bytes;  ///< With an accelerator.
  // For results on their way to the user.
  int64_t output_ram_bytes = 0;
  int64_t output_disk_bytes = 0;
  int64_t output_growth_bytes = 0;  ///< What they would add of a larger budget: a 16th at most.
  int64_t training_nodes = 0;
  SampleSizes samples;  ///< Null unless the method draws samples.
  int ranks = 1;
};

struct BatchSizes {
  int64_t count = 0;
  BatchShape largest;  ///< The most of each, over the batches.
  int64_t all_halos = 0;
  int64_t largest_transfer = 0;  ///< The rows that a buffer must hold, whatever the epoch.
  /// Each layer of the largest sample. The batches of clusters then serve only inference.
  std::vector<BatchShape> sample;

  int64_t sampled_nodes() const { return sample.empty() ? 0 : sample[0].own + sample[0].halo; }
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
CutSizes measured_cut(const ClusterBatches& grouping, const PartitionStats& stats,
                      std::span<const NodeId> training);

/// Reads the edges once, in 8 MiB at most. The result bounds the edges that lead to any so many
/// nodes of `source`, once it is stored with `stored_edges`.
std::function<EdgeId(int64_t nodes)> most_edges_of(const GraphSource& source, EdgeId stored_edges,
                                                   const Reporter& reporter);

}  // namespace hindsight
