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

}  // namespace hindsight
