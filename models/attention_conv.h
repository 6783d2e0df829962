#pragma once

#include <hindsight/engine/layer_state.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/models/dense.h>

namespace hindsight {

struct GatConvOptions {
  int64_t heads = 1;
  bool concat = true;  ///< Joins the heads' results; otherwise takes their mean.
  double dropout = 0;  ///< On the attention, in training.
  double negative_slope = 0.2;
};

/// GAT (Velickovic et al., 2018): each head maps the rows, and weighs a node's neighbours by a
/// softmax of learned scores. The model declares `GatConvImpl::kEdges`, which adds the loops. Edge
/// weights are ignored.
class GatConvImpl : public torch::nn::Module {
 public:
  static constexpr EdgeRules kEdges{.self_loops = true};

  GatConvImpl(int64_t in, int64_t out_per_head, const GatConvOptions& options = {});

  torch::Tensor forward(const Embeddings& x, const Subgraph& graph, LayerState& state,
                        const Ending& ending = {}) const;

  torch::Tensor weight;      ///< Heads times out, by in.
  torch::Tensor att_source;  ///< Heads by out.
  torch::Tensor att_target;
  torch::Tensor bias;

 private:
  GatConvOptions options_;
};
TORCH_MODULE(GatConv);

}  // namespace hindsight
