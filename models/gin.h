#pragma once

#include <vector>

#include <hindsight/models/architecture.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// GIN with residuals, between an input and an output linear. A layer is `mlp(sum) + x`; its batch
/// norm uses batch statistics in evaluation too. The penalty is on the MLP.
class Gin : public ScalableGNN {
 public:
  struct Options {
    Architecture architecture{.layers = 4, .dropout = 0, .penalty = {.weight = 1}};

    void declare(OptionList& options) { architecture.declare(options); }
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
