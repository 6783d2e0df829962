#pragma once

#include <map>
#include <optional>
#include <string>

#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/model/scalable_gnn.h>

namespace hindsight {

/// Hands the result of a layer that has `layers_after` it to whichever receiver wants it.
inline void deliver(const InferenceOptions& to, int layers_after, const Batch& batch,
                    const at::Tensor& rows) {
  if (layers_after == 0 && to.on_output) to.on_output(batch, rows);
  if (layers_after == 1 && to.on_embedding) to.on_embedding(batch, rows);
}

/// One run of layer-wise inference: layer 0 for all batches, then layer 1, and so on. While it
/// lives, the model is in evaluation mode and gradients are off.
class LayerwisePass {
 public:
  LayerwisePass(ScalableGNN& model, const EvalSubgraphLoader& loader,
                const InferenceOptions& options);

  void run();

 private:
  // What a batch reads from the layer before, on its way.
  struct Inputs {
    PendingRows own;
    std::optional<PendingRows> halo;  // Unless ranks share it.
    std::map<std::string, PendingRows> carried;
  };

  void run_depth_first();
  void run_layer(int layer);
  void take_result(int layer, const at::Tensor& output, const Batch& batch);
  Inputs request_inputs(int layer, const std::shared_ptr<const BatchNodes>& nodes, bool with_halo);
  Rows shared_halo(int layer, const Batch& batch);
  Embeddings stored_input(int layer, Batch& batch);
  void store_for_next_layer(const at::Tensor& output, const Batch& batch);
  void refresh(int layer, const at::Tensor& output, const Batch& batch);

  ScalableGNN* model_;
  LayerRunner runner_;
  const EvalSubgraphLoader* loader_;
  const InferenceOptions* options_;
  at::NoGradGuard no_gradients_;
  ModeScope evaluating_;
  int layers_;  // The last is left out if nobody wants its result.
  int64_t steps_ = 0;

  std::shared_ptr<const Shard> shard_;
  HistorySet* histories_;
  std::unique_ptr<HistorySet> temporary_histories_;
  // Own rows between layers, where the histories keep only the shared ones.
  std::optional<History> inputs_;
  std::optional<History> outputs_;
  std::map<std::string, History> carried_;
  std::vector<std::string> carried_so_far_;  // By layers that are complete.
  std::optional<Inputs> next_inputs_;
  std::shared_ptr<SharedPull> next_shared_halo_;

  std::vector<double> squared_errors_;
  std::vector<double> squared_norms_;
};

}  // namespace hindsight
