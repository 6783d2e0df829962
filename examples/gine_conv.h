#pragma once

#include <hindsight/models/hindsight.h>

/// GINE (Hu et al., 2020): each neighbour's message is changed by the features of its edge.
class GineConvImpl : public torch::nn::Module {
 public:
  GineConvImpl(int64_t in, int64_t edge_features, int64_t out)
      : edge_(register_module("edge", hindsight::Linear(edge_features, in))),
        update_(register_module("update", hindsight::Linear(in, out))),
        eps_(register_parameter("eps", torch::zeros({1}))) {}

  torch::Tensor forward(const hindsight::Embeddings& x, const hindsight::Subgraph& graph) {
    const torch::Tensor messages =
        (gather_sources(x, graph) + edge_(graph.edge_attributes())).relu();
    return update_(((1 + eps_) * x.own()) + scatter(messages, graph, hindsight::Reduce::kSum));
  }

 private:
  hindsight::Linear edge_;
  hindsight::Linear update_;
  torch::Tensor eps_;
};
TORCH_MODULE(GineConv);
