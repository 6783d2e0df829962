#pragma once

#include <vector>

#include <hindsight/kernels/aggregate.h>
#include <hindsight/models/dense.h>

namespace hindsight {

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
