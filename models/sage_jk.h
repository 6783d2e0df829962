#pragma once

#include <hindsight/models/sage.h>

namespace hindsight {

/// GraphSAGE with batch norm, whose input and layers, joined, feed a head: a linear map to twice
/// the classes, batch norm, leaky ReLU and a linear map.
class SageJk : public Sage {
 public:
  struct Options {
    Architecture architecture{.layers = 3, .dropout = 0.2, .input_dropout = 0.2};

    void declare(OptionList& options) { architecture.declare(options); }
  };

  SageJk(const DataShape& shape, const Options& options)
      : Sage({.features = shape.features, .classes = 2 * shape.classes},
             {options.architecture, {.batch_norm = true, .jumping_knowledge = true}}),
        head_norm_(register_module("head_norm", BatchNorm(2 * shape.classes))),
        head_(register_module("head", Linear(2 * shape.classes, shape.classes))) {
    if (options.architecture.reads_nothing_back()) allow_replay();
  }

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override {
    const torch::Tensor out = Sage::forward_layer(layer, x, graph, state);
    return layer + 1 < num_layers() ? out : head_(torch::leaky_relu(head_norm_(out)));
  }

 private:
  BatchNorm head_norm_;
  Linear head_;
};

}  // namespace hindsight
