#pragma once

// The models, stores and graphs that every invariant is tested on. A new one is one more row.

#include <chrono>
#include <thread>

#include <hindsight/models/appnp.h>
#include <hindsight/models/gat.h>
#include <hindsight/models/gcn.h>
#include <hindsight/models/gcn2.h>
#include <hindsight/models/gin.h>
#include <hindsight/models/pna.h>
#include <hindsight/models/sage_jk.h>
#include <hindsight/tests/models/carrier.h>
#include <hindsight/tests/models/stack_reference.h>

namespace hindsight::test {

/// Moves every weight, so that none keeps a start such as 0 or 1 that would hide a mistake.
inline void shake_weights(const torch::nn::Module& model) {
  for (const torch::Tensor& weight : model.parameters()) {
    weight.detach().add_(torch::randn(weight.sizes()).to(weight.device()), 0.1);
  }
}

template <typename Model>
std::shared_ptr<ScalableGNN> seeded_with(const typename Model::Options& options) {
  torch::manual_seed(1);
  auto model = std::make_shared<Model>(kShape, options);
  shake_weights(*model);
  for (const auto& buffer : model->named_buffers()) {
    // Near the real ones, so that a neighbour's mark does not fade in a few layers.
    if (buffer.key().ends_with("running_mean")) buffer.value().uniform_(-0.1, 0.1);
    if (buffer.key().ends_with("running_var")) buffer.value().uniform_(0.1, 0.3);
  }
  return model;
}

template <typename Model>
std::shared_ptr<ScalableGNN> seeded(const Architecture& architecture) {
  typename Model::Options options{architecture};
  // GIN stands for the models that evaluate with batch statistics.
  if constexpr (requires { options.batch_statistics; }) options.batch_statistics = true;
  return seeded_with<Model>(options);
}

/// Without dropout or noise.
constexpr Architecture kPlain{.layers = 4, .hidden = 19, .dropout = 0};

struct ModelCase {
  std::string name;
  std::function<std::shared_ptr<ScalableGNN>(const Architecture&)> make;
  Reference::Layer reference;
  bool batch_statistics = false;
  bool running_statistics = false;  ///< Then only evaluation mode is independent of the batch.
  bool thinned = false;  ///< Meets every store and every graph, but not in every pairing.
};

/// `options` with the architecture that a test asks for, but of this width.
template <typename Model>
ModelCase family_case(const std::string& name, const typename Model::Options& options,
                      int64_t hidden, Reference::Layer reference) {
  const auto make = [=](const Architecture& architecture) {
    typename Model::Options chosen = options;
    chosen.architecture = architecture;
    chosen.architecture.hidden = hidden;
    if constexpr (requires { chosen.attention_dropout; })
      chosen.attention_dropout = architecture.dropout;
    return seeded_with<Model>(chosen);
  };
  return {name, make, std::move(reference),
          /*batch_statistics=*/false,
          /*running_statistics=*/
          std::ranges::any_of(make(kPlain)->named_buffers().keys(),
                              [](const std::string& key) { return key.ends_with("running_mean"); }),
          /*thinned=*/true};
}

inline std::vector<ModelCase> model_cases() {
  constexpr Wiring kLinears{.input_linear = true, .output_linear = true};
  constexpr Wiring kEverything{true, true, true, true, true};
  return {{"gin", seeded<Gin>, gin_layer, /*batch_statistics=*/true},
          {"sage", seeded<Sage>, sage_layer},
          {"gcn", seeded<Gcn>, gcn_layer},
          {"carrier", seeded<Carrier>, carrier_layer},
          family_case<Gat>("gat", {.heads = 3, .output_heads = 2}, 21,
                           StackLayer{gat_conv, {}, /*elu=*/true}),
          family_case<Appnp>("appnp", {.alpha = kAlpha}, 19, appnp_layer),
          family_case<Gcn2>("gcn2", {.alpha = kAlpha, .theta = kTheta}, 19,
                            StackLayer{gcn2_conv, kLinears}),
          family_case<Pna>("pna", {}, 9, StackLayer{pna_conv}),
          family_case<SageJk>("sage-jk", {}, 19, sage_jk_layer),
          family_case<Gcn>("gcn with everything", {.wiring = kEverything}, 19,
                           StackLayer{gcn_conv, kEverything})};
}

/// A user's store that cannot be read in place, and dawdles at random.
class SlowStore final : public RowStore {
 public:
  SlowStore(int64_t rows, int64_t width)
      : rows_(ram_store(rows, width)), random_(RandomKey(rows)) {}

  int64_t rows() const override { return rows_->rows(); }
  int64_t width() const override { return rows_->width(); }
  void write(std::span<const RowBlock> blocks, const float* batch) override {
    dawdle();
    rows_->write(blocks, batch);
  }
  void gather(std::span<const NodeId> ids, float* out) const override {
    dawdle();
    rows_->gather(ids, out);
  }

 private:
  void dawdle() const {
    if (random_.below(4) != 0) return;
    std::this_thread::sleep_for(std::chrono::microseconds(random_.below(1000)));
  }

  std::shared_ptr<RowStore> rows_;
  mutable Random random_;
};

struct StoreCase {
  std::string name;
  HistoryOptions history;
  int64_t prefetch = 0;
};

inline std::vector<StoreCase> store_cases() {
  const auto slow = [](int64_t rows, int64_t width) {
    return std::make_shared<SlowStore>(rows, width);
  };
  std::vector<StoreCase> cases{{"in place", {.place = Place::kDevice}},
                               {"in place, prefetching", {.place = Place::kDevice}, 2},
                               {"pooled, async", {.place = Place::kRam}},
                               {"one buffer, prefetching", {.pool_size = 1}, 1},
                               {"slow store, prefetching", {.pool_size = 3, .make_store = slow}, 1},
                               {"disk", {.place = Place::kDisk}}};
  if (test_accelerator()) {
    cases.push_back({"pinned", {.place = Place::kPinned}});
  } else {
    cases.push_back({"pooled, sync", {.place = Place::kRam, .transfers = Transfers::kSync}});
    cases.push_back({"slow store without a pool", {.place = Place::kDevice, .make_store = slow}});
  }
  return cases;
}

struct GraphCase {
  std::string name;
  Dataset data;
  Partition partition;
};

/// Four rings of six nodes, numbered in turn, with three bridges, a loop and a node on its own.
inline GraphCase four_rings() {
  std::vector<NodeId> sources{0, 1, 6, 9};
  std::vector<NodeId> targets{1, 6, 3, 9};
  std::vector<int32_t> part_of;
  for (NodeId node = 0; node < 24; ++node) {
    sources.push_back(node);
    targets.push_back((node + 4) % 24);
    part_of.push_back(node % 4);
  }
  part_of.push_back(2);
  const Graph graph = to_undirected(build_graph(25, EdgeChunk{sources, targets, {}}));
  return {"four rings", problem_on(graph, 0), make_partition(graph, part_of)};
}

inline std::vector<GraphCase> graph_cases() {
  std::vector<GraphCase> cases{four_rings()};
  const auto add = [&](const std::string& name, const RandomGraphOptions& graph,
                       const ProblemOptions& problem = {}) {
    const uint64_t seed = cases.size();
    const Dataset data = problem_on(random_graph(seed, graph), seed, problem);
    cases.push_back({name, data, metis(data.graph, 6, seed)});
  };
  add("thin", {.nodes = 90, .edges = 65});
  add("directed", {.directed = true});
  add("directed and weighted", {.directed = true, .weighted = true});
  add("weighted hub", {.weighted = true, .hub = true});
  add("sparse features", {}, {.sparse = true});
  return cases;
}

/// For tests in which the device plays a small part: all graphs on the CPU, and two elsewhere.
inline std::vector<GraphCase> graph_cases_for_device() {
  std::vector<GraphCase> cases = graph_cases();
  if (test_accelerator()) cases.erase(cases.begin() + 1, cases.end() - 1);
  return cases;
}

}  // namespace hindsight::test
