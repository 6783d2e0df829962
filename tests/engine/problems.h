#pragma once

// Small datasets and models for the tests of the engine and of the ready-made models.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <hindsight/models/hindsight.h>
#include <hindsight/models/ready_models.h>
#include <hindsight/tests/support/devices.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

constexpr int64_t kFeatures = 6;
constexpr int64_t kClasses = 3;
constexpr DataShape kShape{.features = kFeatures, .classes = kClasses};

/// Seeded, and three layers of 8 unless `options` say otherwise.
inline std::shared_ptr<ScalableGNN> ready_model_with(
    const std::string& name, std::map<std::string, std::string> options = {},
    const DataShape& shape = kShape) {
  options.insert({{"layers", "3"}, {"hidden", "8"}});
  torch::manual_seed(0);
  return ready_models().make({name, options}, shape);
}

inline std::optional<double> chosen(const std::optional<Scores>& scores, Metric metric) {
  return scores ? scores->get(metric) : std::nullopt;
}

struct ProblemOptions {
  bool sparse = false;
  bool multi_label = false;
};

inline void add_hinting_row(Features& x, int32_t label, Random& random) {
  const bool sparse = !x.offsets.empty();
  for (int32_t column = 0; column < kFeatures; ++column) {
    if (sparse && random.uniform() < 0.6) continue;
    x.values.push_back(static_cast<float>(random.normal() + (column == label ? 3 : 0)));
    if (sparse) x.columns.push_back(column);
  }
  if (sparse) x.offsets.push_back(std::ssize(x.values));
}

/// `graph` with random classes and features that hint at them. Of every five nodes, three are for
/// training, then one for validation and one for testing.
inline Dataset problem_on(Graph graph, uint64_t seed, const ProblemOptions& options = {}) {
  Random random(RandomKey(seed).with("test problem"));
  Dataset data{.name = "the problem",
               .graph = std::move(graph),
               .features = {.width = kFeatures},
               .labels = {.num_classes = kClasses, .multi_label = options.multi_label}};
  Features& x = data.features;
  if (options.sparse) x.offsets.push_back(0);
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    const auto label = static_cast<int32_t>(random.below(kClasses));
    if (!options.multi_label) data.labels.values.push_back(label);
    for (int32_t c = 0; options.multi_label && c < kClasses; ++c) {
      data.labels.values.push_back(c == label || c == node % 7 ? 1 : 0);
    }
    add_hinting_row(x, label, random);
    if (node % 5 < 3) data.splits.train.push_back(node);
    if (node % 5 == 3) data.splits.val.push_back(node);
    if (node % 5 == 4) data.splits.test.push_back(node);
  }
  return data;
}

inline Dataset random_problem(uint64_t seed = 0, const ProblemOptions& options = {}) {
  return problem_on(random_graph(seed), seed, options);
}

/// An undirected graph of paths with these numbers of nodes.
inline Graph paths(const std::vector<NodeId>& lengths) {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  NodeId first = 0;
  for (const NodeId length : lengths) {
    for (NodeId node = first + 1; node < first + length; ++node) {
      sources.push_back(node - 1);
      targets.push_back(node);
    }
    first += length;
  }
  return to_undirected(build_graph(first, EdgeChunk{sources, targets, {}}));
}

inline torch::Tensor features_of(const Dataset& data) {
  const Features& x = data.features;
  if (!x.sparse()) return torch::tensor(x.values).reshape({-1, x.width});
  torch::Tensor dense = torch::zeros({data.num_nodes(), x.width});
  auto cells = dense.accessor<float, 2>();
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    for (EdgeId e = x.offsets[node]; e < x.offsets[node + 1]; ++e) {
      cells[node][x.columns[e]] = x.values[e];
    }
  }
  return dense;
}

inline torch::Tensor as_longs(const std::vector<int32_t>& values) {
  return at::tensor(values).to(torch::kLong);
}

/// The user's ids of the own nodes, on the CPU.
inline torch::Tensor own_ids(const Subgraph& graph) {
  return graph.node_ids().cpu().narrow(0, 0, graph.num_own());
}

/// On the test's device.
inline SubgraphLoader loader_of(const Dataset& data, const Partition& partition,
                                LoaderOptions options) {
  options.accelerator = test_accelerator();
  options.gpu_aggregation = test_aggregation();
  return {clustered(permute(data, partition), partition.clusters), options};
}

/// The model's output for `data` in one batch, in the user's order.
inline torch::Tensor whole_graph_output(ScalableGNN& model, const Dataset& data) {
  const Clusters whole{.offsets = {0, data.num_nodes()}};
  return model.infer(EvalSubgraphLoader(
      clustered(data, whole), {.edges = model.edge_rules(), .accelerator = test_accelerator()}));
}

/// Three batches of two clusters on the test's device, and no files.
inline TrainOptions small_batches(int64_t epochs) {
  return {.parts = 6,
          .batch_size = 2,
          .cache_partition = false,
          .epochs = epochs,
          .lr = 0.02,
          .accelerator = test_accelerator(),
          .gpu_aggregation = test_aggregation()};
}

inline std::vector<double> losses_of(const TrainResult& result) {
  std::vector<double> losses;
  losses.reserve(result.epochs.size());
  for (const EpochReport& report : result.epochs) losses.push_back(report.loss);
  return losses;
}

/// Whether two tensors agree to within float32's rounding, relative to the largest value.
inline ::testing::AssertionResult close(const torch::Tensor& actual, const torch::Tensor& expected,
                                        double tolerance = 1e-4) {
  if (actual.sizes() != expected.sizes()) {
    return ::testing::AssertionFailure() << actual.sizes() << " instead of " << expected.sizes();
  }
  if (actual.numel() == 0) return ::testing::AssertionSuccess();
  const auto error = (actual.cpu() - expected.cpu()).abs().max().item<double>();
  const auto scale = expected.abs().max().item<double>();
  if (error <= tolerance * (1 + scale)) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "off by " << error << " in values up to " << scale;
}

/// A model whose layers a test writes in place. `weight` maps features to classes.
class Scripted : public ScalableGNN {
 public:
  explicit Scripted(ModelOptions options = {}) : ScalableGNN(std::move(options)) {
    torch::manual_seed(0);
    weight = register_parameter("weight", torch::randn({kFeatures, kClasses}));
  }

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override {
    return script ? script(layer, x, graph, state) : x.own().mm(weight);
  }

  torch::Tensor weight;
  std::function<torch::Tensor(int, const Embeddings&, const Subgraph&, LayerState&)> script;
};

}  // namespace hindsight::test
