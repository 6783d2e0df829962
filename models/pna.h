#pragma once

#include <vector>

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// Principal neighbourhood aggregation (Corso et al., 2020), in the form that PyGAS gives it.
class Pna : public ConvStack {
 public:
  struct Options {
    Architecture architecture;
    Wiring wiring;
    PnaConvOptions pairs;

    void declare(OptionList& options) {
      architecture.declare(options);
      wiring.declare(options);
      options.choices("aggregators", pairs.aggregators, {"sum", "mean", "max", "min"},
                      "How neighbours are combined");
      options.choices("scalers", pairs.scalers, {"identity", "amplification", "attenuation"},
                      "How each aggregate is scaled by the node's degree");
    }
  };

  Pna(const DataShape& shape, const Options& options)
      : ConvStack(shape, {validated(options).architecture, options.wiring}, {}),
        layers_(make_layers(
            [&](int, int64_t in, int64_t out) { return PnaConv(in, out, options.pairs); })) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

 protected:
  torch::Tensor convolve(int layer, const Embeddings& x, const Subgraph& graph,
                         LayerState& /*state*/, const Ending& ending) override {
    return layers_[layer](x, graph, ending);
  }

 private:
  std::vector<PnaConv> layers_;
};

}  // namespace hindsight
