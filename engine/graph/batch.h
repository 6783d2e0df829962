#pragma once

#include <memory>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/engine/graph/clustered_graph.h>
#include <hindsight/engine/graph/layer_state.h>
#include <hindsight/history/history.h>
#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight {

class ReadSchedule;
class SharedPull;
struct Route;

/// What a batch knows of those that follow it in its pass.
struct Lookahead {
  std::shared_ptr<const BatchNodes> next;     ///< Null in the last batch.
  std::shared_ptr<const ReadSchedule> halos;  ///< Of the whole pass; only in its first batch.
  std::shared_ptr<const Route> route;         ///< Of the next one's halo, across ranks.
};

/// The learned vectors that a batch reads.
struct LearnedRows {
  Rows::Ids ids;  ///< Rising. Null without an EmbeddingTable.
  /// For each id of each own and halo node, its place in `ids`, or their count if it has none.
  Rows::Ids places;
  at::Tensor values;    ///< A row for each of `ids`. A backward pass leaves their gradient here.
  int64_t version = 0;  ///< Of the EmbeddingTable, when they were read.
};

/// A few clusters, or a sample around some seed nodes, ready for one forward and backward pass.
struct Batch {
  /// In a sample, that of the current layer: `push_and_pull` moves on to the next one's, whose own
  /// nodes are a prefix of these. The last layer's are the seeds.
  Subgraph graph;
  Embeddings x;  ///< The true features of own and halo nodes, and then their learned vectors.
  LayerState state;
  /// The own rows that are training nodes, and their labels: classes as int64, or for multi-label
  /// data a float 0 or 1 per class.
  at::Tensor train_rows;
  at::Tensor train_labels;

  /// The graph that it was cut from, and its clusters or seeds in that graph's numbering.
  std::shared_ptr<const ClusteredGraph> source;
  std::shared_ptr<const BatchNodes> nodes;

  /// Only across ranks, where one with nothing to compute still serves the others.
  bool empty() const { return nodes->own.empty(); }
  int64_t num_train() const { return train_rows.size(0); }

  // The rest is how the engine takes the batch through its layers.
  std::vector<PendingRows> pulls;  ///< Halo rows under way, one entry per history.
  Lookahead ahead;
  LearnedRows learned;
  std::vector<Subgraph> layers;         ///< Of a sample; otherwise empty.
  std::vector<at::Tensor> halo_leaves;  ///< With gradient histories, one entry per history.
  std::shared_ptr<const Route> route;   ///< Of the halo, across ranks.
  std::vector<std::shared_ptr<SharedPull>> shared_pulls;  ///< There in place of `pulls`.
};

/// The places in `batch`, a rising list of ranges, of those of the rising `nodes` that lie in it.
std::vector<int64_t> rows_among(const std::vector<NodeId>& nodes,
                                const std::vector<NodeRange>& batch);

}  // namespace hindsight
