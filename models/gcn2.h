#pragma once

#include <cmath>
#include <vector>

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// GCNII (Chen et al., 2020), between an input and an output linear. Every layer returns to the
/// first embedding, and the deeper it is, the closer its map stays to the identity.
class Gcn2 : public ConvStack {
 public:
  struct Options {
    Architecture architecture{.layers = 8};
    Wiring wiring;  ///< Both linears are there, whatever it says.
    double alpha = 0.1;
    double theta = 0.5;

    void declare(OptionList& options) {
      architecture.declare(options);
      wiring.declare_without_linears(options);
      options.add("alpha", alpha, "Share of the first embedding in each layer", 0, 1);
      options.add("theta", theta, "Layer l's weights count log(theta / l + 1)", 0, 1e6);
    }
  };

  Gcn2(const DataShape& shape, const Options& options)
      : ConvStack(shape, {validated(options).architecture, with_linears(options.wiring)},
                  {.edges = GcnConvImpl::kEdges, .first_embedding = true}),
        layers_(make_layers([&](int layer, int64_t width, int64_t) {
          return Gcn2Conv(width, options.alpha, std::log1p(options.theta / (layer + 1)));
        })) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

 protected:
  torch::Tensor convolve(int layer, const Embeddings& x, const Subgraph& graph, LayerState& state,
                         const Ending& ending) override {
    return layers_[layer](x, state.carried("first"), graph, ending);
  }

 private:
  static Wiring with_linears(Wiring wiring) {
    wiring.input_linear = wiring.output_linear = true;
    return wiring;
  }

  std::vector<Gcn2Conv> layers_;
};

}  // namespace hindsight
