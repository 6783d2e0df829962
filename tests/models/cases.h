#pragma once

// The models, stores and graphs that every invariant is tested on. A new one is one more row.

#include <chrono>
#include <thread>

#include <hindsight/models/conv_stack.h>
#include <hindsight/models/gin.h>
#include <hindsight/tests/models/carrier.h>

namespace hindsight::test {

/// Moves every weight, so that none keeps a start such as 0 or 1 that would hide a mistake.
inline void shake_weights(const torch::nn::Module& model) {
  for (const torch::Tensor& weight : model.parameters()) {
    weight.detach().add_(torch::randn(weight.sizes()).to(weight.device()), 0.1);
  }
}

template <typename Model>
std::shared_ptr<ScalableGNN> seeded(const Architecture& architecture) {
  torch::manual_seed(1);
  auto model = std::make_shared<Model>(architecture);
  shake_weights(*model);
  return model;
}

/// Without dropout or noise.
constexpr Architecture kPlain{
    .features = kFeatures, .hidden = 19, .classes = kClasses, .layers = 4};

struct ModelCase {
  std::string name;
  std::shared_ptr<ScalableGNN> (*make)(const Architecture&);
  Reference::Layer reference;
  bool batch_statistics = false;
};

inline std::vector<ModelCase> model_cases() {
  return {{"gin", seeded<Gin>, gin_layer, /*batch_statistics=*/true},
          {"sage", seeded<Sage>, sage_layer},
          {"gcn", seeded<Gcn>, gcn_layer},
          {"carrier", seeded<Carrier>, carrier_layer}};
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
  std::vector<StoreCase> cases{{"in place", {.place = HistoryPlace::kDevice}},
                               {"in place, prefetching", {.place = HistoryPlace::kDevice}, 2},
                               {"pooled, async", {.place = HistoryPlace::kRam}},
                               {"one buffer, prefetching", {.pool_size = 1}, 1},
                               {"slow store, prefetching", {.pool_size = 3, .make_store = slow}, 1},
                               {"disk", {.place = HistoryPlace::kDisk}}};
  if (test_accelerator()) {
    cases.push_back({"pinned", {.place = HistoryPlace::kPinned}});
  } else {
    cases.push_back({"pooled, sync", {.place = HistoryPlace::kRam, .transfers = Transfers::kSync}});
    cases.push_back(
        {"slow store without a pool", {.place = HistoryPlace::kDevice, .make_store = slow}});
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
