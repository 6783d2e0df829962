#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// The one place that calls a model's layers and checks their results, and the engine's only way to
/// a model's histories. It is a view: make one wherever it is needed.
class LayerRunner {
 public:
  explicit LayerRunner(ScalableGNN& model) : model_(&model) {}

  /// One layer's result for the batch's own nodes, in float32. An empty batch computes nothing.
  at::Tensor run(int layer, const Embeddings& x, Batch& batch) const;

  /// Makes the next layer's input from the result of `layer`.
  using Handover = std::function<Embeddings(int layer, const at::Tensor& output)>;
  /// Runs the first `layers` in turn on the batch's features, and returns the last one's result.
  at::Tensor run_through(int layers, Batch& batch, const Handover& next) const;

  /// The same for a training pass: through all layers, with `exchange` between them.
  at::Tensor forward(Batch& batch) const;
  /// Checks the result of a layer that the model has called by itself, and moves on to the next.
  at::Tensor accept(int layer, const at::Tensor& output, Batch& batch) const;
  /// The handover of training; see ScalableGNN::push_and_pull.
  Embeddings exchange(int layer, const at::Tensor& own, Batch& batch) const;
  /// Starts fetching the batch's halo from every history. Across ranks, all must call it.
  void start_pulls(Batch& batch) const;

  // Passes that go layer by layer keep what the layers carry in stores of their own.
  static void restore_carried(Batch& batch, const std::string& name, Rows rows);
  /// What the layer that has just run has carried.
  static std::map<std::string, at::Tensor> newly_carried(const Batch& batch);

  /// Moves the model to the loader's device. Throws InputError if its edge rules are others.
  void adopt(const LoaderOptions& loader) const;
  /// As ScalableGNN::attach. If the histories are on `disk`, that lays them out and caches them.
  void attach(const SubgraphLoader& loader, const HistoryOptions& options,
              std::shared_ptr<const DiskStores> disk) const;
  /// Null unless the model is attached to this graph.
  HistorySet* histories_for(const ClusteredGraph& graph) const;
  /// New histories for another graph, no nearer to the device than the attached ones.
  std::unique_ptr<HistorySet> spare_histories(const SubgraphLoader& loader) const;

  std::shared_ptr<const HistorySet> attached_histories() const { return model_->histories_; }
  /// See ScalableGNN::allow_replay.
  bool may_replay() const { return model_->replayed_class_ == typeid(*model_); }

 private:
  HistorySet* histories_needed_by(const Batch& batch) const;
  void require_hops(const Batch& sample) const;
  at::Tensor checked(int layer, const at::Tensor& output, const Batch& batch) const;

  ScalableGNN* model_;
};

/// The values of ScalableGNN::carried_widths.
std::vector<int64_t> carried_widths_of(const ScalableGNN& model);

}  // namespace hindsight
