// Runs that keep their data on disk, against the same runs in RAM.

#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Storage = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Storage);

struct Numbers {
  std::vector<double> losses;
  std::vector<double> history_error;
  torch::Tensor output;
  EpochReport last;
};

template <typename Data>
Numbers numbers_of(const ModelCase& kind, Data data, TrainOptions options) {
  Architecture noisy = kPlain;
  noisy.layers = 3;
  noisy.dropout = noisy.input_dropout = 0.2;
  options.eval_every = 2;
  options.history_error = true;
  Trainer trainer(kind.make(noisy), std::move(data), options);
  const TrainResult result = trainer.fit();
  return {losses_of(result), result.epochs.back().history_error, trainer.predict(),
          result.epochs.back()};
}

void expect_same(const Numbers& actual, const Numbers& expected) {
  EXPECT_EQ(actual.losses, expected.losses);
  EXPECT_EQ(actual.history_error, expected.history_error);
  EXPECT_TRUE(actual.output.equal(expected.output));
}

TrainOptions all_on_disk(TrainOptions options, IoMethod method, CachePolicy policy) {
  options.history.place = Place::kDisk;
  options.storage.feature_store = options.storage.edge_store = HostPlace::kDisk;
  options.storage.cache_policy = policy;
  options.storage.cache_size = 4096;
  options.storage.disk.method = method;
  return options;
}

TEST_P(Storage, AStoredGraphGivesTheNumbersOfOneInRamWhereverItIsKept) {
  require_repeatable_bits();
  for (const GraphCase& graph : graph_cases_for_device()) {
    for (const ModelCase& kind : model_cases()) {
      if (kind.thinned && graph.name != "sparse features") continue;
      for (const Batching batching : {Batching::kFixed, Batching::kRegroup}) {
        SCOPED_TRACE(kind.name + "; " + graph.name);
        TrainOptions options = small_batches(2);
        options.batching = batching;
        const Numbers in_ram = numbers_of(kind, graph.data, options);
        for (const IoMethod method : {IoMethod::kAuto, IoMethod::kPread}) {
          const Numbers on_disk = numbers_of(kind, as_source(graph.data),
                                             all_on_disk(options, method, CachePolicy::kPlanned));
          expect_same(on_disk, in_ram);
          EXPECT_GT(on_disk.last.disk_read_bytes, 0);
          EXPECT_GT(on_disk.last.disk_written_bytes, 0);
        }
        if (kind.name != "sage") continue;
        const Numbers loaded = numbers_of(kind, as_source(graph.data), options);
        expect_same(loaded, in_ram);
        EXPECT_EQ(loaded.last.disk_read_bytes, 0);
      }
    }
  }
}

TEST_P(Storage, RoundedRowsAreTheSameInEveryStoreAndCloseToExactOnes) {
  require_repeatable_bits();
  const Dataset data = random_problem();
  for (const ModelCase& kind : model_cases()) {
    TrainOptions options = small_batches(2);
    options.batching = Batching::kFixed;
    const Numbers exact = numbers_of(kind, data, options);
    for (const auto& [histories, features] :
         {std::pair{RowType::kBf16, RowType::kFp16}, {RowType::kInt8, RowType::kBf16}}) {
      SCOPED_TRACE(kind.name);
      options.history.type = histories;
      options.storage.feature_type = features;
      const Numbers in_ram = numbers_of(kind, as_source(data), options);
      expect_same(numbers_of(kind, as_source(data),
                             all_on_disk(options, IoMethod::kAuto, CachePolicy::kPlanned)),
                  in_ram);
      EXPECT_NE(in_ram.losses, exact.losses);
      EXPECT_NEAR(in_ram.losses[0], exact.losses[0], 0.02 * exact.losses[0]);
    }
  }
}

TEST(CachePolicies, ChangeOnlyTheHitRate) {
  const Dataset data = problem_on(random_graph(0, {.nodes = 600, .edges = 2400}), 0);
  const ModelCase sage = model_cases()[1];
  TrainOptions options = small_batches(2);
  options.parts = 24;
  options.batching = Batching::kRegroup;
  const Numbers in_ram = numbers_of(sage, data, options);
  std::vector<CacheCounts> counts;
  for (const CachePolicy policy :
       {CachePolicy::kPlanned, CachePolicy::kLru, CachePolicy::kLfu, CachePolicy::kLfuOpt}) {
    TrainOptions cached = all_on_disk(options, IoMethod::kAuto, policy);
    cached.storage.cache_size = 60000;
    const Numbers numbers = numbers_of(sage, as_source(data), cached);
    expect_same(numbers, in_ram);
    counts.push_back(numbers.last.cache);
    EXPECT_GT(counts.back().hits, 0);
    EXPECT_LT(counts.back().hits, counts.back().requests);
  }
  EXPECT_NE(counts[0].hits, counts[1].hits);
  EXPECT_NE(counts[1].hits, counts[2].hits);
}

TEST_P(Storage, SeparateGraphsScoreAlikeFromRamAndFromDisk) {
  require_repeatable_bits();
  Dataset data = problem_on(paths({20000}), 0);
  // A set of small graphs, and one that is too large for a batch.
  data.val_data = std::make_shared<Dataset>(problem_on(paths(std::vector<NodeId>(30, 4)), 1));
  data.test_data = std::make_shared<Dataset>(problem_on(paths({140000}), 2));
  TrainOptions options = small_batches(1);
  options.parts = 4;
  options.batching = Batching::kFixed;
  options.eval_graphs = 8;
  const auto scores = [&](auto source, const TrainOptions& chosen) {
    const TrainResult result = Trainer(seeded<Gin>(kPlain), std::move(source), chosen).fit();
    return std::pair{result.best_val.value_or(-1), result.test.value_or(-1)};
  };
  const auto in_ram = scores(data, options);
  EXPECT_GT(std::min(in_ram.first, in_ram.second), 0);
  EXPECT_EQ(scores(as_source(data), all_on_disk(options, IoMethod::kAuto, CachePolicy::kPlanned)),
            in_ram);
}

}  // namespace
}  // namespace hindsight::test
