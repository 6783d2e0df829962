#pragma once

#include <vector>

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// GIN with residuals, between an input and an output linear. A layer is `mlp(sum) + x`, with a
/// batch norm in the MLP. The penalty is on the MLP.
class Gin : public ScalableGNN {
 public:
  struct Options {
    Architecture architecture{.layers = 4, .dropout = 0, .penalty = {.weight = 1}};
    /// Evaluates with each batch's own statistics, so that a node's scores depend on its batch.
    bool batch_statistics = false;

    void declare(OptionList& options) {
      architecture.declare(options);
      options.add("batch-statistics", batch_statistics,
                  "Evaluate with each batch's own statistics, instead of running ones");
    }
  };

  Gin(const DataShape& shape, const Options& options);

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override;

 private:
  Architecture architecture_;
  Linear input_;
  std::vector<GinSum> sums_;
  std::vector<Mlp> mlps_;
  Linear output_;
};

}  // namespace hindsight
