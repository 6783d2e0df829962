#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <hindsight/core/node_set.h>
#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// Layer-wise inference for some nodes. Each layer computes only the nodes that later ones read, in
/// parts of the loader's own batches, so the results are those of a whole pass. A model that uses
/// batch statistics computes those batches whole.
class NeighborhoodPass {
 public:
  using MakeStore =
      std::function<std::shared_ptr<RowStore>(int64_t rows, int64_t width, RowType type)>;

  /// Rows between layers are rounded to `type`, as a history would round them.
  NeighborhoodPass(ScalableGNN& model, const EvalSubgraphLoader& loader, RowType type,
                   MakeStore make_store);

  /// `targets` rise, in the loader's numbering. The receivers may get other nodes as well.
  void run(std::vector<NodeId> targets, const InferenceOptions& options);
  /// How many rows that computes, for each that a whole pass does.
  double share_of_rows(std::vector<NodeId> targets) const;

 private:
  // A row for each of some nodes.
  struct NodeRows {
    std::shared_ptr<const NodeSet> nodes;
    History rows;

    Rows pull(const std::vector<NodeId>& wanted, at::Device device);
  };

  std::vector<NodeId> in_whole_batches(std::vector<NodeId> nodes) const;
  std::vector<std::shared_ptr<const NodeSet>> needed_for(std::vector<NodeId> targets) const;
  void run_layer(int layer, const std::shared_ptr<const NodeSet>& needed,
                 const InferenceOptions& options);

  ScalableGNN* model_;
  const EvalSubgraphLoader* loader_;
  RowType type_;
  MakeStore make_store_;
  std::vector<NodeRange> batches_;
  std::map<std::string, NodeRows> inputs_;  // The layer's result under "", and all that is carried.
};

}  // namespace hindsight
