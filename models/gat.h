#pragma once

#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// GAT (Veličković et al., 2018), with ELU. The heads of a hidden layer share its width, and those
/// that give the scores are averaged.
class Gat : public ConvStack {
 public:
  struct Options {
    Architecture architecture;
    Wiring wiring;
    int64_t heads = 4;
    int64_t output_heads = 1;
    double attention_dropout = 0;

    void declare(OptionList& options) {
      architecture.declare(options);
      wiring.declare(options);
      options.add("heads", heads, "Attention heads, which share the hidden width", 1, 1 << 10);
      options.add("output-heads", output_heads, "Heads that give the scores", 1, 1 << 10);
      options.add("attention-dropout", attention_dropout, "Dropout on the attention", 0, 1);
    }
  };

  Gat(const DataShape& shape, const Options& options)
      : ConvStack(shape, {validated(options).architecture, options.wiring},
                  {.edges = GatConvImpl::kEdges,
                   .activation = [](const torch::Tensor& x) { return torch::elu(x); }}),
        layers_(make_layers([&](int layer, int64_t in, int64_t out) {
          const double dropout = options.attention_dropout;
          if (gives_scores(layer)) {
            return GatConv(in, out,
                           GatConvOptions{options.output_heads, /*concat=*/false, dropout});
          }
          if (out % options.heads != 0) {
            throw InputError("hidden must be a multiple of heads, got {} and {}", out,
                             options.heads);
          }
          return GatConv(in, out / options.heads,
                         GatConvOptions{options.heads, /*concat=*/true, dropout});
        })) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

 protected:
  torch::Tensor convolve(int layer, const Embeddings& x, const Subgraph& graph, LayerState& state,
                         const Ending& ending) override {
    return layers_[layer](x, graph, state, ending);
  }

 private:
  std::vector<GatConv> layers_;
};

}  // namespace hindsight
