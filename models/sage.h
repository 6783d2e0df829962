#pragma once

#include <vector>

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// GraphSAGE (Hamilton et al., 2017), with the mean.
class Sage : public ConvStack {
 public:
  using Options = StackOptions;

  explicit Sage(const DataShape& shape, const Options& options = {})
      : ConvStack(shape, options, {}),
        layers_(make_layers([](int, int64_t in, int64_t out) { return SageConv(in, out); })) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

 protected:
  torch::Tensor convolve(int layer, const Embeddings& x, const Subgraph& graph,
                         LayerState& /*state*/, const Ending& ending) override {
    return layers_[layer](x, graph, ending);
  }

 private:
  std::vector<SageConv> layers_;
};

}  // namespace hindsight
