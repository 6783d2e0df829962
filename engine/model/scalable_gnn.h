#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <typeindex>
#include <vector>

#include <torch/nn/module.h>

#include <hindsight/core/reporter.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/train_options.h>

namespace hindsight {

class HistorySet;
class TensorCache;

struct ModelOptions {
  /// The output width of each layer but the last. A model has one layer more than histories.
  std::vector<int64_t> history_widths;
  EdgeRules edges;
  /// The name and width of everything that layers pass to LayerState::carry.
  std::map<std::string, int64_t> carried_widths;
};

struct InferenceOptions {
  using Receiver = std::function<void(const Batch& batch, const at::Tensor& rows)>;

  /// Receives each batch with the last layer's rows for its own nodes. Without it, that layer is
  /// skipped. Across ranks, each gets its own batches, and as many: some may be empty.
  Receiver on_output;
  Receiver on_embedding;  ///< The same for the layer before the last.
  /// If not null, receives each history's error before this pass refreshed it: the norm of stale
  /// minus fresh rows over that of the fresh ones, for the nodes that other clusters read.
  std::vector<double>* history_error = nullptr;
  Reporter reporter;
};

/// The base of every model. A subclass writes one layer; that serves for training on clusters,
/// on samples or on the whole graph, and for inference. A model knows nothing of any graph's size.
class ScalableGNN : public torch::nn::Module {
 public:
  explicit ScalableGNN(ModelOptions options);
  ~ScalableGNN() override;

  /// Computes `layer` for the own nodes of `graph`, and returns a row for each. Layer 0 gets the
  /// features; later ones get the previous layer's result, with the halo's rows from its history.
  virtual torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                                      LayerState& state) = 0;

  /// One pass over a batch: each layer in turn, with `push_and_pull` between them. An override must
  /// compute the same as the layers do, since inference uses those.
  virtual torch::Tensor forward(Batch& batch);

  /// Stores `x`, the result of `layer`, in that layer's history, and returns it with the halo's
  /// last stored rows, which are constants unless there are gradient histories. In a sample nothing
  /// is stored: it splits `x` into the next layer's own rows and halo, and moves `batch.graph` on.
  Embeddings push_and_pull(int layer, const torch::Tensor& x, Batch& batch);
  /// With gradient histories, follows each backward pass: stores the gradients of the pulled rows.
  /// Their owners receive them through `batch.state.with_added_losses`.
  void push_gradients(Batch& batch);

  /// Moves the model to the loader's device, and creates zeroed histories for its graph in place of
  /// any others; follow it with `infer` to fill them. Batches without a halo need none.
  void attach(const SubgraphLoader& loader, const HistoryOptions& options = {});
  /// Only moves the model, since samples need no histories.
  void attach(const NeighborLoader& loader);
  bool attached_to(const SubgraphLoader& loader) const;

  /// Blocks until all pushes are over, and reports any that failed.
  void synchronize();

  /// Layer-wise inference: exact, in evaluation mode, a batch at a time. On the attached graph it
  /// leaves every history fresh; on any other it leaves them alone.
  void infer(const EvalSubgraphLoader& loader, const InferenceOptions& options);
  /// The same, returning the output on the CPU, with a row per node in the user's order.
  torch::Tensor infer(const EvalSubgraphLoader& loader);

  int num_layers() const { return static_cast<int>(options_.history_widths.size()) + 1; }
  const std::vector<int64_t>& history_widths() const { return options_.history_widths; }
  const EdgeRules& edge_rules() const { return options_.edges; }
  const std::map<std::string, int64_t>& carried_widths() const { return options_.carried_widths; }
  /// Whether a node's result in evaluation depends on the rest of its batch. By default, whether
  /// there is a batch norm without running statistics.
  virtual bool uses_batch_statistics() const;
  int64_t history_bytes() const;
  CacheCounts history_cache_counts() const;
  /// Where the attached histories are; kAuto if there are none.
  Place history_place() const;

 protected:
  /// Dropout while training, and nothing otherwise.
  Embeddings dropout(const Embeddings& x, double probability, LayerState& state) const;
  torch::Tensor dropout(const torch::Tensor& x, double probability, LayerState& state) const;

  /// Lets a GPU record the kernels of a step and replay them, without calling the model, whenever
  /// the same batch comes again. Call it in a constructor, if the layers read nothing back, change
  /// nothing on the host, and do the same in every epoch. A derived class must say so again.
  void allow_replay() { replayed_class_ = typeid(*this); }

 private:
  friend class LayerRunner;

  ModelOptions options_;
  std::shared_ptr<TensorCache> tensor_cache_;
  std::shared_ptr<HistorySet> histories_;
  std::type_index replayed_class_ = typeid(void);
};

/// At its end, puts back the running statistics that the batch norms in a module had at its start.
/// For forward passes in training mode that are not training steps of their own.
class KeepRunningStatistics {
 public:
  /// With `all_buffers`, it also puts back whatever else the layers remember.
  explicit KeepRunningStatistics(const torch::nn::Module& module, bool all_buffers = false);
  KeepRunningStatistics(const KeepRunningStatistics&) = delete;
  KeepRunningStatistics& operator=(const KeepRunningStatistics&) = delete;
  ~KeepRunningStatistics();

 private:
  std::vector<std::pair<torch::Tensor, torch::Tensor>> live_and_kept_;
};

}  // namespace hindsight
