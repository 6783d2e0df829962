#include <cmath>

#include <torch/nn/init.h>

#include <hindsight/core/error.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

torch::Tensor AppnpConvImpl::forward(const Embeddings& x, const torch::Tensor& first,
                                     const Subgraph& graph) const {
  return propagate(x, first, graph, alpha_);
}

Gcn2ConvImpl::Gcn2ConvImpl(int64_t width, double alpha, double beta) : alpha_(alpha), beta_(beta) {
  if (width < 1) throw InputError("Gcn2Conv: the width must be at least 1, got {}", width);
  if (!std::isfinite(beta)) throw InputError("Gcn2Conv: beta must be finite, got {}", beta);
  weight =
      register_parameter("weight", torch::nn::init::xavier_uniform_(torch::empty({width, width})));
}

torch::Tensor Gcn2ConvImpl::forward(const Embeddings& x, const torch::Tensor& first,
                                    const Subgraph& graph, const Ending& ending) const {
  const torch::Tensor mixed = propagate(x, first, graph, alpha_);
  if (mixed.is_cpu()) {  // With the identity in the matrix, the rows cross memory once.
    const torch::Tensor map = (beta_ * weight).add(torch::eye(weight.size(0)), 1 - beta_);
    return fused_linear({{mixed, map}}, {}, ending);
  }
  // A GPU's products may be narrow, which would round the identity's share in every layer.
  return ended(fused_linear({{mixed, beta_ * weight}}).add(mixed, 1 - beta_), ending);
}

}  // namespace hindsight
