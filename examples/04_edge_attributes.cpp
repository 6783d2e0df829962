// Layers that read their edges: GINE takes edge features, and R-GCN edge types. Both solve a
// problem on which a model that ignores its edges' attributes can only guess.

#include <cstdlib>
#include <iostream>
#include <random>

#include "gine_conv.h"
#include "rgcn_conv.h"

namespace {

using namespace hindsight;

template <typename Conv>
class EdgeModel : public ScalableGNN {
 public:
  EdgeModel(Conv first, Conv last, int64_t hidden)
      : ScalableGNN({.history_widths = {hidden}, .edges = {.attributes = true}}),
        first_(register_module("first", std::move(first))),
        last_(register_module("last", std::move(last))) {}

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& /*state*/) override {
    return layer == 0 ? first_(x, graph).relu() : last_(x, graph);
  }

 private:
  Conv first_;
  Conv last_;
};

// Each node has edges of type 0 from two others, and of type 1 from two more. Its class says
// whether the first two have the larger features.
Dataset typed_graph(NodeId nodes, uint32_t seed) {
  std::mt19937 random(seed);
  Dataset data{.name = "typed graph", .features = {.width = 1}, .labels = {.num_classes = 2}};
  for (NodeId node = 0; node < nodes; ++node) {
    data.features.values.push_back(std::normal_distribution<float>()(random));
  }
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<float> types;
  for (NodeId node = 0; node < nodes; ++node) {
    float balance = 0;
    for (const float type : {0.0F, 0.0F, 1.0F, 1.0F}) {
      sources.push_back(std::uniform_int_distribution<NodeId>(0, nodes - 1)(random));
      targets.push_back(node);
      types.push_back(type);
      balance += (1 - (2 * type)) * data.features.values[sources.back()];
    }
    data.labels.values.push_back(balance > 0 ? 1 : 0);
    if (node % 4 < 2) data.splits.train.push_back(node);
    if (node % 4 == 2) data.splits.val.push_back(node);
    if (node % 4 == 3) data.splits.test.push_back(node);
  }
  data.graph = build_graph(nodes, {.sources = sources, .targets = targets, .attributes = types});
  return data;
}

template <typename Conv>
bool learns(const char* name, const Dataset& data, int64_t attributes_or_types) {
  constexpr int64_t kHidden = 16;
  const auto model = std::make_shared<EdgeModel<Conv>>(
      Conv(1, attributes_or_types, kHidden), Conv(kHidden, attributes_or_types, 2), kHidden);
  const TrainOptions options{.parts = 32, .batch_size = 4, .epochs = 60, .lr = 0.02};
  const double accuracy = Trainer(model, data, options).fit().test.value_or(0);
  std::cout << name << ": test accuracy " << accuracy << '\n';
  return accuracy > 0.8;
}

}  // namespace

int main() try {
  // For your own graph: load_dataset of a folder with edge_attr.npy.
  const Dataset data = typed_graph(4000, /*seed=*/0);
  torch::manual_seed(0);
  const bool gine = learns<GineConv>("GINE", data, /*attributes_or_types=*/1);
  const bool rgcn = learns<RgcnConv>("R-GCN", data, /*attributes_or_types=*/2);
  return gine && rgcn ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return EXIT_FAILURE;
}
