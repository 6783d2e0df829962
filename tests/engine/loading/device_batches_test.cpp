// An accelerator cuts its own batches and draws its own samples. They must be the host's.

#include <torch/csrc/autograd/autograd.h>

#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/engine/problems.h>
#include <hindsight/tests/support/attributed_graph.h>
#include <hindsight/tests/support/stand_in.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

using DeviceBatches = DeviceTest;
HINDSIGHT_TEST_ON(DeviceBatches, "stand_in", "cuda");

using CountedBatches = DeviceTest;
HINDSIGHT_TEST_ON(CountedBatches, "stand_in");

// A graph and its rules, with each property drawn from the seed.
struct DrawnCase {
  explicit DrawnCase(uint64_t seed) : random(RandomKey(seed).with("case")) {
    rules = {.self_loops = flip(), .normalize = flip(), .attributes = flip()};
    const Graph edges = random_graph(
        seed, {.nodes = 90, .edges = 400, .directed = flip(), .weighted = flip(), .hub = flip()});
    const Dataset data = problem_on(rules.attributes ? with_test_attributes(edges, 2) : edges, seed,
                                    {.sparse = random.below(4) == 0, .multi_label = flip()});
    const Partition partition = metis(data.graph, 9);
    graph = clustered(permute(data, partition), partition.clusters);
  }

  bool flip() { return random.below(2) == 0; }

  Random random;
  EdgeRules rules;
  std::shared_ptr<const ClusteredGraph> graph;
};

using Contents = std::map<std::string, torch::Tensor>;

// Everything that a model can see of each batch, on the CPU.
std::vector<Contents> contents_of(BatchRange batches, const EdgeRules& rules) {
  std::vector<Contents> all;
  for (const Batch& batch : batches) {
    Contents& seen = all.emplace_back(Contents{{"own", batch.x.own()},
                                               {"halo", batch.x.halo()},
                                               {"rows", batch.train_rows},
                                               {"labels", batch.train_labels}});
    const std::vector<Subgraph>& layers = batch.transit->layers;
    int layer = 0;
    for (const Subgraph& graph : layers.empty() ? std::vector{batch.graph} : layers) {
      const auto see = [&](const char* name, const torch::Tensor& values) {
        seen[fmt::format("{} of layer {}", name, layer)] = values;
      };
      const SubgraphTraits& traits = graph.blocks().traits();
      const torch::Tensor scales = graph.blocks().arrays(graph.device()).sum_scales;
      see("sizes", torch::tensor({graph.num_own(), graph.num_halo(), graph.num_edges(),
                                  int64_t{traits.symmetric}, int64_t{traits.distinct}}));
      see("mean log degree", torch::tensor(graph.mean_log_degree()));
      see("sources", graph.sources());
      see("targets", graph.targets());
      see("weights", graph.edge_weights());
      see("degrees", graph.degrees());
      see("ids", graph.node_ids());
      if (scales.defined()) see("scales", scales);
      if (rules.attributes) see("attributes", graph.edge_attributes());
      ++layer;
    }
    for (auto& [name, values] : seen) values = values.cpu().clone();
  }
  return all;
}

void expect_same_contents(const std::vector<Contents>& actual,
                          const std::vector<Contents>& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  ASSERT_FALSE(actual.empty());
  for (size_t batch = 0; batch < actual.size(); ++batch) {
    ASSERT_EQ(actual[batch].size(), expected[batch].size());
    for (const auto& [name, values] : expected[batch]) {
      const torch::Tensor& found = actual[batch].at(name);
      ASSERT_TRUE(found.dtype() == values.dtype() && found.equal(values))
          << name << " in batch " << batch;
    }
  }
}

void expect_the_hosts(LoaderOptions options,
                      const std::function<BatchRange(const LoaderOptions&)>& batches) {
  const std::vector<Contents> expected = contents_of(batches(options), options.edges);
  options.accelerator = test_accelerator();
  for (const auto& [resident, hot_rows] :
       {std::pair(true, 0), {false, 0}, {false, 7}, {false, 90}}) {
    SCOPED_TRACE(resident ? "resident" : fmt::format("streamed, with {} hot rows", hot_rows));
    options.graph_on_device = resident;
    options.hot_feature_rows = hot_rows;
    expect_same_contents(contents_of(batches(options), options.edges), expected);
  }
}

TEST_P(DeviceBatches, OfClustersAreTheHostsBitForBit) {
  for (uint64_t seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    DrawnCase drawn(seed);
    expect_the_hosts({.batch_size = 1 + drawn.random.below(9),
                      .seed = seed,
                      .edges = drawn.rules,
                      .halo_rate = seed % 8 == 0 ? 0.5 : 1},
                     [&](const LoaderOptions& options) {
                       return SubgraphLoader(drawn.graph, options).epoch(1);
                     });
  }
}

TEST_P(DeviceBatches, ThatComeAgainAreTheHostsWhateverAUserHasDoneToThem) {
  for (uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    DrawnCase drawn(seed);
    expect_the_hosts({.batch_size = 1 + drawn.random.below(4),
                      .batching = Batching::kFixed,
                      .edges = drawn.rules,
                      .kept_bytes = seed % 4 == 0 ? 4000 : 1 << 20},
                     [&](const LoaderOptions& options) {
                       const SubgraphLoader loader(drawn.graph, options);
                       for (const int64_t epoch : {0, 1}) {
                         for (const Batch& batch : loader.epoch(epoch)) {
                           for (const auto& part : {batch.x.own(), batch.train_labels})
                             part.zero_();
                         }
                       }
                       return loader.epoch(2);
                     });
  }
}

TEST_P(DeviceBatches, OfSamplesAreTheHostsBitForBit) {
  for (uint64_t seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    DrawnCase drawn(seed);
    SamplingOptions sampling{.replace = drawn.flip(),
                             .induced = seed % 8 == 0,
                             .sampler = seed % 3 == 0 ? Sampler::kIndependent : Sampler::kLabor};
    sampling.fanout.resize(1 + drawn.random.below(4));
    for (int64_t& fanout : sampling.fanout)
      fanout = std::array{1, 2, 3, 7, -1}.at(drawn.random.below(5));
    expect_the_hosts({.batch_size = 1 + drawn.random.below(30), .seed = seed, .edges = drawn.rules},
                     [&](const LoaderOptions& options) {
                       return NeighborLoader(drawn.graph, options, sampling).epoch(1);
                     });
  }
}

TEST_P(DeviceBatches, OfAGraphWithoutEdgesAreTheHosts) {
  const Dataset data = problem_on(paths(std::vector<NodeId>(10, 1)), 0);
  const auto graph = clustered(data, {.offsets = {0, 4, 10}});
  expect_the_hosts(
      {}, [&](const LoaderOptions& options) { return SubgraphLoader(graph, options).epoch(0); });
  expect_the_hosts({.batch_size = 4}, [&](const LoaderOptions& options) {
    return NeighborLoader(graph, options, {.fanout = {2, 2}}).epoch(0);
  });
}

TEST_P(DeviceBatches, RefuseSeedsThatRepeatOrAreNoNodes) {
  const Dataset data = random_problem();
  const NeighborLoader loader(loader_of(data, metis(data.graph, 2), {}), 8, {.fanout = {2}});
  for (const std::vector<NodeId>& seeds : {std::vector{3, 3}, std::vector{5, 60}})
    EXPECT_THAT([&] { contents_of(loader.batches(seeds), {}); }, Refuses("seed nodes"));
}

TEST_P(DeviceBatches, KeepSparseFeaturesSparseThroughDropoutAndAProduct) {
  const Dataset data = random_problem(0, {.sparse = true});
  const torch::Tensor weight = torch::randn({5, kFeatures}, test_device()).requires_grad_();
  for (const Batch& batch : loader_of(data, metis(data.graph, 2), {}).epoch(0)) {
    const Rows& rows = batch.x.own_rows();
    const auto mapped = [&] {
      const torch::Tensor out = fused_linear({{dropout(rows, 0.5, RandomKey(1)), weight}});
      return std::pair(out.cpu(), torch::autograd::grad({out.square().sum()}, {weight})[0].cpu());
    };
    const auto [out, gradient] = mapped();
    ASSERT_TRUE(rows.form().is_sparse());
    rows.tensor();
    ASSERT_FALSE(rows.form().is_sparse());
    const auto [dense_out, dense_gradient] = mapped();
    EXPECT_TRUE(close(out, dense_out));
    EXPECT_TRUE(close(gradient, dense_gradient));
  }
}

TEST_P(CountedBatches, BringNoFeaturesThatTheDeviceKeeps) {
  const Dataset data = problem_on(random_graph(0, {.nodes = 200, .edges = 100, .hub = true}), 0);
  const auto graph = clustered(data, {.offsets = {0, 50, 100, 150, 200}});
  const auto uploaded_bytes = [&](int64_t hot_rows) {
    const auto device = std::make_shared<StandIn>(0);
    const SubgraphLoader loader(graph, {.batch_size = 1,
                                        .accelerator = device,
                                        .graph_on_device = false,
                                        .hot_feature_rows = hot_rows});
    contents_of(loader.epoch(0), {});
    const int64_t before = device->ledger().uploaded_bytes;
    contents_of(loader.epoch(1), {});
    return device->ledger().uploaded_bytes - before;
  };
  // A row that is kept saves its bytes in each batch that reads it, and every node is read.
  EXPECT_GE(uploaded_bytes(1) - uploaded_bytes(100), 99 * 4 * kFeatures);
}

TEST_P(CountedBatches, AreDrawnManyAtOnceAsMemoryAllowsAndAreTheSameEitherWay) {
  const Dataset data = problem_on(random_graph(0, {.nodes = 250, .edges = 2000}), 0);
  const auto graph = clustered(data, {.offsets = {0, 250}});
  const auto epoch = [&](std::shared_ptr<Accelerator> accelerator) {
    return NeighborLoader(graph, {.batch_size = 1, .accelerator = std::move(accelerator)},
                          {.fanout = {3, 3}})
        .epoch(0);
  };
  const std::vector<Contents> expected = contents_of(epoch(nullptr), {});
  ASSERT_EQ(expected.size(), 150);

  // Each draw reads back twice for a hop, and once at its end.
  for (const auto& [capacity, draws] : {std::pair(1 << 30, 3), std::pair(1 << 17, 150)}) {
    const int64_t before = stand_in_read_backs();
    for (const Batch& batch : epoch(std::make_shared<StandIn>(0b110, capacity)))
      EXPECT_EQ(batch.num_train(), 1);
    EXPECT_EQ(stand_in_read_backs() - before, 5 * draws);
    expect_same_contents(contents_of(epoch(std::make_shared<StandIn>(0b110, capacity)), {}),
                         expected);
  }
}

}  // namespace
}  // namespace hindsight::test
