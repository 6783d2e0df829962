#include <numeric>

#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/models/conv_stack.h>

namespace hindsight {

void Architecture::declare_without_penalty(OptionList& options) {
  options.add("layers", layers, "Message-passing layers", 1, 1 << 12);
  options.add("hidden", hidden, "Width between layers", 1, 1 << 16);
  options.add("dropout", dropout, "Dropout on hidden rows", 0, 1);
  options.add("input-dropout", input_dropout, "Dropout on the features", 0, 1);
  options.add("edge-dropout", edge_dropout, "Dropout on each layer's edges", 0, 1);
}

void Architecture::declare(OptionList& options) {
  declare_without_penalty(options);
  options.add("lipschitz", penalty.weight, "Weight of the Lipschitz penalty", 0, 1e30);
  options.add("lipschitz-noise", penalty.noise, "Standard deviation of its noise", 0, 1e15);
}

std::vector<int64_t> Architecture::histories_of(int64_t width) const {
  std::vector<int64_t> widths(validated(*this).layers - 1, width);
  return widths;
}

Subgraph Architecture::edges_for(const ScalableGNN& model, const Subgraph& graph,
                                 LayerState& state) const {
  if (edge_dropout == 0 || !model.is_training()) return graph;
  return drop_edges(graph, edge_dropout, state.next_key());
}

void Wiring::declare_without_linears(OptionList& options) {
  options.add("batch-norm", batch_norm, "Batch norm after each convolution");
  options.add("residual", residual, "Add each layer's input to its result");
  options.add("jumping-knowledge", jumping_knowledge, "Score from all layers' rows, joined");
}

void Wiring::declare(OptionList& options) {
  declare_without_linears(options);
  options.add("input-linear", input_linear, "A linear map before the first convolution");
  options.add("output-linear", output_linear, "A linear map after the last convolution");
}

ModelOptions ConvStack::model_options(const DataShape& shape, const StackOptions& options,
                                      const Needs& needs) {
  const int64_t hidden = options.architecture.hidden;
  ModelOptions model{.history_widths = options.architecture.histories_of(hidden),
                     .edges = needs.edges};
  if (needs.first_embedding) model.carried_widths["first"] = hidden;
  if (options.wiring.jumping_knowledge) model.carried_widths["scores"] = shape.classes;
  return model;
}

ConvStack::ConvStack(const DataShape& shape, const StackOptions& options, const Needs& needs)
    : ScalableGNN(model_options(shape, options, needs)),
      architecture_(options.architecture),
      wiring_(options.wiring),
      needs_(needs),
      widths_(num_layers() + 1, architecture_.hidden) {
  if (wiring_.input_linear) {
    input_ = register_module("input", Linear(shape.features, architecture_.hidden));
  } else {
    widths_.front() = shape.features;
  }
  if (wiring_.jumping_knowledge || wiring_.output_linear) {
    const int64_t in =
        wiring_.jumping_knowledge ? std::reduce(widths_.begin(), widths_.end()) : widths_.back();
    output_ = register_module("output", Linear(in, shape.classes));
  } else {
    widths_.back() = shape.classes;
  }
  if (!wiring_.batch_norm) return;
  const auto norms = register_module("norms", std::make_shared<Module>());
  for (int layer = 0; layer < num_layers() && !gives_scores(layer); ++layer) {
    norms_.emplace_back(
        norms->register_module(std::to_string(layer), BatchNorm(architecture_.hidden)));
  }
}

torch::Tensor ConvStack::forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                                       LayerState& state) {
  const Embeddings h = layer_input(layer, x, state);
  const Subgraph edges = architecture_.edges_for(*this, graph, state);
  if (wiring_.jumping_knowledge) state.carry("scores", add_to_scores(layer, h.own_rows(), state));

  LayerState same_draws = state;  // So that only the noise tells the penalty's branches apart.
  torch::Tensor out = block(layer, h, edges, state);
  if (architecture_.penalty.applies(*this, layer)) {
    architecture_.penalty.add(*this, state, h.own(), out, [&](const torch::Tensor& own) {
      return block(layer, Embeddings(own, h.halo_rows()), edges, same_draws);
    });
  }
  if (layer + 1 < num_layers() || gives_scores(layer)) return out;
  out = dropout(out, architecture_.dropout, state);
  return wiring_.jumping_knowledge ? add_to_scores(num_layers(), out, state) : output_(out);
}

Embeddings ConvStack::layer_input(int layer, const Embeddings& x, LayerState& state) {
  Embeddings h = dropout(x, architecture_.dropout_before(layer), state);
  if (layer > 0 || !wiring_.input_linear) return h;
  h = input_->map(h, Activation::kRelu);
  if (needs_.first_embedding) state.carry("first", h.own());
  return dropout(h, architecture_.dropout, state);
}

torch::Tensor ConvStack::block(int layer, const Embeddings& x, const Subgraph& graph,
                               LayerState& state) {
  if (gives_scores(layer)) return convolve(layer, x, graph, state, {});
  const bool residual = wiring_.residual && x.width() == architecture_.hidden;
  const bool fused_relu = !residual && needs_.activation == nullptr;
  const Ending ending =
      fused_relu ? Ending::relu() : Ending{.residual = residual ? x.own() : torch::Tensor()};
  torch::Tensor out = norms_.empty() ? convolve(layer, x, graph, state, ending)
                                     : norms_[layer](convolve(layer, x, graph, state, {}), ending);
  if (fused_relu) return out;
  return needs_.activation != nullptr ? needs_.activation(out) : out.relu();
}

// A linear map of joined rows is a sum of maps of the parts. Carrying that sum takes a class-wide
// row per node, where carrying the parts would take every layer's.
torch::Tensor ConvStack::add_to_scores(int part, const Rows& rows, const LayerState& state) const {
  const int64_t first_column = std::reduce(widths_.begin(), widths_.begin() + part);
  const LinearTerm term{rows, output_->weight.narrow(1, first_column, rows.width())};
  if (part == 0) return fused_linear({term}, output_->bias);
  return fused_linear({term}, {}, {.residual = state.carried("scores")});
}

}  // namespace hindsight
