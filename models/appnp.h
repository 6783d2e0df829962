#pragma once

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

/// APPNP (Gasteiger et al., 2019): two linear maps score each node, and each layer is a step of
/// personalised PageRank on those scores. Histories are only as wide as there are classes.
class Appnp : public ScalableGNN {
 public:
  struct Options {
    Architecture architecture{.layers = 10, .hidden = 64};  ///< Its penalty is not used.
    double alpha = 0.1;

    void declare(OptionList& options) {
      architecture.declare_without_penalty(options);
      options.add("alpha", alpha, "Share of the first embedding in each layer", 0, 1);
    }
  };

  Appnp(const DataShape& shape, const Options& options)
      : ScalableGNN({.history_widths = validated(options).architecture.histories_of(shape.classes),
                     .edges = GcnConvImpl::kEdges,
                     .carried_widths = {{"first", shape.classes}}}),
        architecture_(options.architecture),
        input_(register_module("input", Linear(shape.features, architecture_.hidden))),
        output_(register_module("output", Linear(architecture_.hidden, shape.classes))),
        step_(register_module("step", AppnpConv(options.alpha))) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override {
    Embeddings h = x;
    if (layer == 0) {
      h = input_->map(dropout(x, architecture_.input_dropout, state), Activation::kRelu);
      h = output_->map(dropout(h, architecture_.dropout, state));
      state.carry("first", h.own());
    }
    return step_(h, state.carried("first"), architecture_.edges_for(*this, graph, state));
  }

 private:
  Architecture architecture_;
  Linear input_;
  Linear output_;
  AppnpConv step_;
};

}  // namespace hindsight
