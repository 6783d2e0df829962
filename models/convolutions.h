#pragma once

#include <vector>

#include <hindsight/engine/graph/layer_state.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/models/dense.h>

namespace hindsight {

// Message-passing layers. Each returns a row per own node; weights start as in PyTorch Geometric.

/// GraphSAGE (Hamilton et al., 2017): `neighbors(mean of the neighbours) + root(x)`.
/// Edge weights are ignored.
class SageConvImpl : public torch::nn::Module {
 public:
  SageConvImpl(int64_t in, int64_t out);

  torch::Tensor forward(const Embeddings& x, const Subgraph& graph,
                        const Ending& ending = {}) const;

  Linear neighbors;
  Linear root;
};
TORCH_MODULE(SageConv);

/// GCN (Kipf and Welling, 2017): a linear map of the weighted sum of the neighbours. The model
/// declares `GcnConvImpl::kEdges`, which adds the loops and makes the weights.
class GcnConvImpl : public torch::nn::Module {
 public:
  static constexpr EdgeRules kEdges{.self_loops = true, .normalize = true};

  GcnConvImpl(int64_t in, int64_t out);

  torch::Tensor forward(const Embeddings& x, const Subgraph& graph,
                        const Ending& ending = {}) const;

  torch::Tensor weight;  ///< Out by in.
  torch::Tensor bias;
};
TORCH_MODULE(GcnConv);

/// GIN's aggregation (Xu et al., 2019): `(1 + eps) * x + sum of the neighbours`, with `eps` learned
/// from 0. An MLP follows it. Edge weights are ignored.
class GinSumImpl : public torch::nn::Module {
 public:
  GinSumImpl();

  torch::Tensor forward(const Embeddings& x, const Subgraph& graph) const;

  torch::Tensor eps;
};
TORCH_MODULE(GinSum);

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
  torch::Tensor attend_then_map(const Embeddings& x, const Subgraph& graph,
                                AttentionOptions attention) const;

  GatConvOptions options_;
};
TORCH_MODULE(GatConv);

// Layers that keep mixing in a node's first embedding, and so can be stacked deep. `first` has a
// row per own node. The model declares `GcnConvImpl::kEdges`.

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

/// A factor per node, from its in-degree `d` in the whole graph and the mean `m` of `log(d + 1)`.
enum class Scaler : uint8_t {
  kIdentity,
  kAmplification,  ///< `log(d + 1) / m`.
  kAttenuation,    ///< `m / (log(d + 1) + 1e-5)`, but zero for a node with no edges.
};

struct PnaConvOptions {
  std::vector<Reduce> aggregators{Reduce::kMean, Reduce::kMax, Reduce::kMin, Reduce::kSum};
  std::vector<Scaler> scalers{Scaler::kIdentity, Scaler::kAmplification, Scaler::kAttenuation};
};

/// PNA (Corso et al., 2020) in PyGAS's form: `root(x)` plus, for each pair of aggregator and
/// scaler, `scaler * after(aggregator(relu(before(x))))`. Edge weights are ignored.
class PnaConvImpl : public torch::nn::Module {
 public:
  PnaConvImpl(int64_t in, int64_t out, PnaConvOptions options = {});

  torch::Tensor forward(const Embeddings& x, const Subgraph& graph,
                        const Ending& ending = {}) const;

  /// One per pair: those of the first aggregator with each scaler, then those of the second.
  std::vector<Linear> before;
  std::vector<Linear> after;
  Linear root;
  /// That of the graph last trained on, which evaluation uses on any graph; zero before training.
  torch::Tensor mean_log_degree;

 private:
  torch::Tensor sum_for_scaler(size_t scaler, const Embeddings& x, const Subgraph& graph,
                               const torch::Tensor& residual) const;
  torch::Tensor mean_for(const Subgraph& graph) const;

  PnaConvOptions options_;
};
TORCH_MODULE(PnaConv);

}  // namespace hindsight
