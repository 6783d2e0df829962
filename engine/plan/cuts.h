#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/import.h>

namespace hindsight {

/// How to cut a graph into clusters.
struct Cut {
  int64_t parts = 1;
  Partitioner method = Partitioner::kAuto;
  uint64_t seed = 0;
  /// If not 0, a set of small graphs is instead packed whole: at most so many to a cluster, and at
  /// most `whole_nodes` nodes.
  int64_t whole_graphs = 0;
  int64_t whole_nodes = 0;
  /// If this file has kept the result for `graph`, that is taken and nothing is computed.
  std::filesystem::path checkpoint;
  std::string graph = "training";  ///< Or "val" or "test".

  CutRecord record() const;
};

/// Of a run's training graph.
Cut training_cut(const TrainOptions& options);

int64_t default_parts(int64_t nodes);
/// The most parts that are ever chosen to meet a budget.
int64_t finest_parts(int64_t nodes);

/// The most nodes in a batch of whole graphs. Only batch statistics make that matter to a result,
/// so only they get much more memory than a training batch takes.
int64_t most_whole_nodes(int64_t training_batch_nodes, bool batch_statistics);

TrainedBatches trained_batches(const ClusterBatches& grouping, bool batch_statistics);

/// For a graph that is only scored.
Cut scoring_cut(int64_t nodes, const TrainedBatches& trained, const TrainOptions& options);

/// The same for a run's separate `graph`, which its checkpoint keeps.
Cut separate_cut(const std::string& graph, int64_t nodes, const TrainedBatches& trained,
                 const TrainOptions& options);

/// Makes `cut.method` definite, for a graph whose `edges` count both ways.
void choose_method(Cut& cut, int64_t nodes, EdgeId edges, int64_t memory);

/// The method that a CutRecord names; kAuto if it is none of them.
Partitioner recorded_method(const CutRecord& record);

Partition apply_cut(const Cut& cut, const UnorderedGraph& graph, const TrainOptions& options);

// Another METIS would cut a graph differently, so a checkpoint holds the clusters themselves.

/// Adds the result of `cut`, under the name `cut.graph`. It must outlive the checkpoint.
void keep_cut(Checkpoint& checkpoint, const Cut& cut, const Clusters& clusters,
              const std::vector<NodeId>& old_id);

/// What `cut.checkpoint` holds, if that is the result of this cut for a graph of so many `nodes`.
/// Throws InputError if the file is damaged.
std::optional<Partition> kept_cut(const Cut& cut, NodeId nodes, const DiskOptions& disk);

}  // namespace hindsight
