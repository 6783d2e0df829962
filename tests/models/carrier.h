#pragma once

#include <string>
#include <vector>

#include <hindsight/models/conv_stack.h>
#include <hindsight/runtime/modules.h>
#include <hindsight/tests/models/reference.h>

namespace hindsight::test {

/// A model as a user might write one: widths that differ, messages in plain LibTorch from the
/// subgraph's edge lists and degrees, one tensor carried to the end and one replaced on the way.
class Carrier : public ScalableGNN {
 public:
  struct Options {
    Architecture architecture;
  };

  Carrier(const DataShape& shape, const Options& options)
      : ScalableGNN(
            {.history_widths = {7, 7, 12, 5}, .carried_widths = {{"first", 7}, {"sum", 1}}}),
        dropout_(options.architecture.dropout) {
    const auto layers = register_module("layers", std::make_shared<Module>());
    const std::vector<int64_t> widths{shape.features, 7, 7, 12, 5, shape.classes};
    for (int layer = 0; layer < num_layers(); ++layer) {
      linears_.emplace_back(
          layers->register_module(std::to_string(layer), Linear(widths[layer], widths[layer + 1])));
    }
  }

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override {
    const Embeddings h = dropout(x, dropout_, state);
    const torch::Tensor scaled = h.joined() / (1 + graph.degrees().unsqueeze(1));
    const torch::Tensor messages =
        scaled.index_select(0, graph.sources()) * graph.edge_weights().unsqueeze(1);
    torch::Tensor out = linears_[layer](h.own().index_add(0, graph.targets(), messages)).tanh();
    if (layer + 1 == num_layers()) {
      return out + state.carried("sum") + state.carried("first").narrow(1, 0, out.size(1));
    }
    const torch::Tensor mean = out.mean(1, /*keepdim=*/true);
    if (layer == 0) state.carry("first", out);
    state.carry("sum", layer == 0 ? mean : state.carried("sum") + mean);
    return out;
  }

 private:
  double dropout_;
  std::vector<Linear> linears_;
};

inline torch::Tensor carrier_layer(Reference& r, int layer, const torch::Tensor& h,
                                   const torch::Tensor& own) {
  const torch::Tensor sum = h + r.graph.weights.mm(h / (1 + r.graph.counts.sum(1).unsqueeze(1)));
  torch::Tensor out = r.linear(layer_name(layer), sum).tanh().index_select(0, own);
  if (layer + 1 == r.layers) {
    return out + r.carried("sum", own) + r.carried("first", own).narrow(1, 0, out.size(1));
  }
  const torch::Tensor mean = out.mean(1, /*keepdim=*/true);
  if (layer == 0) r.carry("first", own, out);
  r.carry("sum", own, layer == 0 ? mean : r.carried("sum", own) + mean);
  return out;
}

}  // namespace hindsight::test
