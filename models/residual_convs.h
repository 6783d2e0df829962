#pragma once

// Layers that keep mixing in a node's first embedding, and so can be stacked deep. `first` has a
// row per own node. The model declares `GcnConvImpl::kEdges`.

#include <hindsight/models/convolutions.h>

namespace hindsight {

/// A step of APPNP (Gasteiger et al., 2019): `(1 - alpha) * weighted sum + alpha * first`.
class AppnpConvImpl : public torch::nn::Module {
 public:
  static constexpr EdgeRules kEdges = GcnConvImpl::kEdges;

  explicit AppnpConvImpl(double alpha) : alpha_(alpha) {}

  torch::Tensor forward(const Embeddings& x, const torch::Tensor& first,
                        const Subgraph& graph) const;

 private:
  double alpha_;
};
TORCH_MODULE(AppnpConv);

/// GCNII (Chen et al., 2020): the same step, and then the map `(1 - beta) * I + beta * weight`.
/// The paper's `beta` is `log(theta / layer + 1)`, with layers counted from 1.
class Gcn2ConvImpl : public torch::nn::Module {
 public:
  static constexpr EdgeRules kEdges = GcnConvImpl::kEdges;

  Gcn2ConvImpl(int64_t width, double alpha, double beta);

  torch::Tensor forward(const Embeddings& x, const torch::Tensor& first, const Subgraph& graph,
                        const Ending& ending = {}) const;

  torch::Tensor weight;  ///< Out by in.

 private:
  double alpha_;
  double beta_;
};
TORCH_MODULE(Gcn2Conv);

}  // namespace hindsight
