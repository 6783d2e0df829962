#pragma once

#include <hindsight/models/hindsight.h>

/// R-GCN (Schlichtkrull et al., 2018): for each type of edge, a linear map of the mean of the
/// neighbours by that type. An edge's type is its first attribute, from 0.
class RgcnConvImpl : public torch::nn::Module {
 public:
  RgcnConvImpl(int64_t in, int64_t types, int64_t out)
      : types_(types),
        relations_(register_module("relations",
                                   hindsight::Linear(in, types * out, hindsight::Bias::kWithout))),
        root_(register_module("root", hindsight::Linear(in, out))) {}

  torch::Tensor forward(const hindsight::Embeddings& x, const hindsight::Subgraph& graph) {
    const torch::Tensor type = graph.edge_attributes().select(1, 0).to(torch::kLong);
    const torch::Tensor of_type = torch::one_hot(type, types_).to(torch::kFloat);
    const torch::Tensor alike =
        gather_targets(scatter(of_type, graph), graph).gather(1, type.unsqueeze(1));

    // Every node is mapped by every type, and each edge picks its own.
    const torch::Tensor mapped = relations_->map(x).joined().view({-1, root_->weight.size(0)});
    // Unlike index_select's, this gradient is summed in a fixed order on a GPU too.
    const torch::Tensor messages = torch::embedding(mapped, (graph.sources() * types_) + type);
    return root_(x.own_rows()) + scatter(messages / alike, graph);
  }

 private:
  int64_t types_;
  hindsight::Linear relations_;
  hindsight::Linear root_;
};
TORCH_MODULE(RgcnConv);
