#pragma once

#include <vector>

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// GCN (Kipf and Welling, 2017).
class Gcn : public ConvStack {
 public:
  using Options = StackOptions;

  explicit Gcn(const DataShape& shape, const Options& options = {})
      : ConvStack(shape, options, {.edges = GcnConvImpl::kEdges}),
        layers_(make_layers([](int, int64_t in, int64_t out) { return GcnConv(in, out); })) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

 protected:
  torch::Tensor convolve(int layer, const Embeddings& x, const Subgraph& graph,
                         LayerState& /*state*/, const Ending& ending) override {
    return layers_[layer](x, graph, ending);
  }

 private:
  std::vector<GcnConv> layers_;
};

}  // namespace hindsight
