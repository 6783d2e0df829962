#include <hindsight/models/gin.h>

namespace hindsight {

Gin::Gin(const DataShape& shape, const Options& options)
    : ScalableGNN(
          {.history_widths = options.architecture.histories_of(options.architecture.hidden)}),
      architecture_(options.architecture),
      input_(register_module("input", Linear(shape.features, architecture_.hidden))),
      output_(register_module("output", Linear(architecture_.hidden, shape.classes))) {
  const int64_t width = architecture_.hidden;
  const Statistics statistics =
      options.batch_statistics ? Statistics::kBatch : Statistics::kRunning;
  const auto layers = register_module("layers", std::make_shared<Module>());
  for (int layer = 0; layer < num_layers(); ++layer) {
    const auto parts = layers->register_module(std::to_string(layer), std::make_shared<Module>());
    sums_.emplace_back(parts->register_module("sum", GinSum()));
    mlps_.emplace_back(parts->register_module("mlp", Mlp(width, width, width, statistics)));
  }
  if (options.architecture.reads_nothing_back()) allow_replay();
}

torch::Tensor Gin::forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                                 LayerState& state) {
  Embeddings h = dropout(x, architecture_.dropout_before(layer), state);
  if (layer == 0) h = input_->map(h, Activation::kRelu);
  const torch::Tensor sum = sums_[layer](h, architecture_.edges_for(*this, graph, state));

  if (architecture_.penalty.applies(*this, layer)) {
    const auto mlp = [&](const torch::Tensor& rows) { return mlps_[layer](rows, Ending::relu()); };
    const torch::Tensor out = mlp(sum);
    architecture_.penalty.add(*this, state, sum, out, mlp);
    return out + h.own();
  }
  const torch::Tensor out = mlps_[layer](sum, Ending::relu(/*residual=*/h.own()));
  return layer + 1 < num_layers() ? out : output_(out);
}

}  // namespace hindsight
