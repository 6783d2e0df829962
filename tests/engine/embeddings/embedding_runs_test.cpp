// Whole runs with a learned table: its places, its checkpoints, other graphs and the plan.

#include <hindsight/core/budget.h>
#include <hindsight/engine/embeddings/embedding_needs.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/engine/plan/placement_search.h>
#include <hindsight/tests/engine/id_problems.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

class TableRuns : public DeviceTest {
 public:
  struct Ending {
    std::vector<double> losses;
    torch::Tensor vectors;

    bool operator==(const Ending& other) const {
      return losses == other.losses && vectors.equal(other.vectors);
    }
  };

  static Ending train(const Dataset& data, const TrainOptions& options) {
    Trainer trainer = table_trainer(as_source(data), options);
    return {losses_of(trainer.fit()), trainer.table()->vectors(data)};
  }

  TrainOptions checkpointed(int64_t epochs) const {
    TrainOptions options = table_batches(epochs);
    options.checkpoint = folder / "checkpoint";
    options.resume = true;
    return options;
  }

  ScratchFolder folder;
};
HINDSIGHT_TEST_ON_EVERY_DEVICE(TableRuns);
using CountedTableRuns = DeviceTest;
HINDSIGHT_TEST_ON(CountedTableRuns, "stand_in");

constexpr std::array kTablePlaces{Place::kDevice, Place::kRam, Place::kPinned, Place::kDisk};

TEST_P(TableRuns, NeitherThePlaceNorPrefetchingChangesABit) {
  require_repeatable_bits();
  for (const Inputs inputs : kEveryInput) {
    SCOPED_TRACE(static_cast<int>(inputs));
    const Dataset data = id_problem(inputs);
    TrainOptions options = table_batches(3);
    options.batching = Batching::kFixed;
    options.clip = 0.5;
    options.prefetch = 0;
    Trainer in_ram = table_trainer(data, options);
    const Ending expected{losses_of(in_ram.fit()), in_ram.table()->vectors(data)};
    EXPECT_LT(expected.losses.back(), expected.losses.front());

    options.prefetch = 3;
    for (const Place place : kTablePlaces) {
      options.embedding.place = place;
      EXPECT_TRUE(train(data, options) == expected) << static_cast<int>(place);
    }
    options.history.place = Place::kDisk;
    options.storage = {
        .feature_store = HostPlace::kDisk, .edge_store = HostPlace::kDisk, .cache_size = kMiB};
    EXPECT_TRUE(train(data, options) == expected);
  }
}

TEST_P(TableRuns, RowsOfManyBuffersTravelWhole) {
  require_repeatable_bits();
  const Dataset data = id_problem(Inputs::kNone, 40);
  TrainOptions options = checkpointed(2);
  options.embedding.dim = kEmbeddingBufferBytes / 4 / 16;
  options.embedding.place = Place::kDevice;
  const Ending expected = train(data, options);
  std::filesystem::remove(options.checkpoint);
  options.embedding.place = Place::kRam;
  options.epochs = 1;
  train(data, options);
  options.embedding.place = Place::kDisk;
  options.epochs = 2;
  EXPECT_TRUE(train(data, options) == expected);
}

TEST_P(TableRuns, AResumedRunEndsAsAnUnbrokenOne) {
  require_repeatable_bits();
  const std::vector<std::function<void(TrainOptions&)>> variants{
      [](TrainOptions& options) { options.lr_patience = 1, options.lr = 0.3; },
      [](TrainOptions& options) { options.optimizer = Optimizer::kSgd, options.momentum = 0.9; },
      [](TrainOptions& options) { options.optimizer = Optimizer::kSgd, options.eval_every = 0; },
      [](TrainOptions& options) { options.eval_every = 2; }};
  for (size_t variant = 0; variant < variants.size(); ++variant) {
    SCOPED_TRACE(variant);
    const Dataset data = with_names(id_problem(kEveryInput[variant]), 5, 3);
    TrainOptions options = checkpointed(6);
    variants[variant](options);
    std::filesystem::remove(options.checkpoint);
    const Ending unbroken = train(data, options);
    EXPECT_TRUE(train(data, options) == unbroken) << "nothing is left to do";
    std::filesystem::remove(options.checkpoint);
    for (const int64_t last : {1, 3}) {
      TrainOptions broken = options;
      broken.embedding.place = last == 1 ? Place::kDisk : Place::kRam;
      broken.on_epoch = [=](const EpochReport& report) {
        if (report.epoch > last) throw Error("cut off");
      };
      EXPECT_THAT([&] { train(data, broken); }, Refuses<Error>("cut off"));
    }
    options.embedding.place = Place::kDisk;
    EXPECT_TRUE(train(data, options) == unbroken);
  }
}

TEST_P(TableRuns, ARunDoesNotResumeWithOtherIds) {
  const Dataset data = id_problem(Inputs::kNone);
  train(with_names(data, 5, 3), checkpointed(1));
  EXPECT_THAT([&] { train(with_names(data, 6, 3), checkpointed(2)); }, Refuses("other data"));
}

TEST_P(TableRuns, FitAndPredictionUseTheBestEpochsTable) {
  require_repeatable_bits();
  const Dataset data = id_problem(Inputs::kNone);
  TrainOptions options = checkpointed(12);
  std::shared_ptr<EmbeddingTable> table;
  std::vector<torch::Tensor> after_epoch;
  options.on_epoch = [&](const EpochReport&) { after_epoch.push_back(table->vectors(data)); };
  Trainer trainer = table_trainer(as_source(data), options);
  table = trainer.table();
  const int64_t best = trainer.fit().best_epoch;
  ASSERT_LT(best, 12);
  EXPECT_TRUE(table->vectors(data).equal(after_epoch[best - 1]));

  const auto model = sage_for(read_trained_graph(options.checkpoint).schema.input_width());
  TrainOptions run = trainer.options();
  for (const Place place : kTablePlaces) {
    run.embedding.place = place;
    EXPECT_TRUE(rows_of(predict(*model, as_source(data), run).scores).equal(trainer.predict()));
  }
  const std::vector<NodeId> some{41, 3};
  EXPECT_TRUE(close(rows_of(predict(*model, as_source(data), run, {.nodes = some}).scores),
                    trainer.predict().index_select(0, as_longs(some))));
}

TEST_P(TableRuns, TheScheduleLowersTheTablesRateToo) {
  const Dataset data = id_problem(Inputs::kIds);
  TrainOptions options = table_batches(12);
  options.lr_patience = 1;
  options.lr_factor = 0;
  options.embedding.lr = 0.1;
  std::shared_ptr<EmbeddingTable> table;
  torch::Tensor before = torch::zeros({});
  options.on_epoch = [&](const EpochReport& report) {
    EXPECT_EQ(table->vectors(data).equal(before), report.lr == 0);
    before = table->vectors(data);
  };
  Trainer trainer = table_trainer(data, options);
  table = trainer.table();
  EXPECT_EQ(trainer.fit().epochs.back().lr, 0);
}

// `data` after `count` new and isolated nodes, which have the names 0, 1 and so on.
Dataset after_strangers(const Dataset& data, NodeId count) {
  std::vector<EdgeId> offsets(count);
  offsets.insert(offsets.end(), data.graph.offsets().begin(), data.graph.offsets().end());
  std::vector<NodeId> sources;
  for (const NodeId source : data.graph.sources()) sources.push_back(source + count);
  Dataset grown{.name = "the grown graph", .graph = Graph(offsets, sources), .labels = data.labels};
  grown.labels.values.insert(grown.labels.values.begin(), count, Labels::kUnlabeled);
  return grown;
}

TEST_P(TableRuns, OtherGraphsAreMatchedByTheUsersIdsWithOneWarning) {
  Dataset data = with_names(id_problem(Inputs::kNone), 4, 1);
  const Dataset grown = after_strangers(data, 4);
  data.test_data = std::make_shared<Dataset>(grown);
  std::string notices;
  const auto expect_one_warning = [&] {
    EXPECT_THAT(notices, ::testing::HasSubstr("the grown graph, 4 of 64 nodes"));
    EXPECT_EQ(notices.find("never saw"), notices.rfind("never saw"));
    notices.clear();
  };
  TrainOptions options = checkpointed(5);
  options.resume = false;
  options.reporter = collect_notices(notices);
  for (const bool streamed : {false, true}) {
    Trainer trainer =
        streamed ? table_trainer(as_source(data), options) : table_trainer(data, options);
    const TrainResult result = trainer.fit();
    expect_one_warning();
    const torch::Tensor known = trainer.predict();
    const auto right = known.argmax(1).eq(as_longs(data.labels.values)).sum().item<double>();
    EXPECT_NEAR(result.test.value_or(-1), right / 60, 1e-9);
    EXPECT_NEAR(trainer.score(grown).at("accuracy"), right / 60, 1e-9);
    expect_one_warning();

    const torch::Tensor scores =
        rows_of(predict(*sage_for(kDim), as_source(grown), trainer.options()).scores);
    expect_one_warning();
    EXPECT_TRUE(close(scores.narrow(0, 4, 60), known));
    EXPECT_TRUE(close(scores[0], scores[3])) << "isolated strangers are all alike";
  }
}

TEST_P(TableRuns, IdFeaturesAreMatchedWhateverTheirNodes) {
  const Dataset data = id_problem(Inputs::kDenseAndIds);
  Trainer trainer = table_trainer(as_source(data), checkpointed(3));
  trainer.fit();
  const Partition order = metis(data.graph, 9);
  Dataset shuffled = permute(data, order);
  shuffled.user_ids.clear();
  const torch::Tensor expected = trainer.predict().index_select(0, as_longs(order.old_id));
  const auto model = sage_for(kFeatures + (2 * kDim));
  EXPECT_TRUE(close(trainer.predict(shuffled), expected));
  EXPECT_TRUE(
      close(rows_of(predict(*model, as_source(shuffled), trainer.options()).scores), expected));

  const auto refused = Refuses("0 id features", "trained on 2");
  EXPECT_THAT([&] { trainer.score(random_problem()); }, refused);
  EXPECT_THAT([&] { predict(*model, as_source(random_problem()), trainer.options()); }, refused);
}

TEST_P(CountedTableRuns, AnEpochReadsBackOnlyItsLossAndStaleness) {
  for (const Place place : kTablePlaces) {
    TrainOptions options = table_batches(3);
    options.clip = 1;
    options.eval_every = 0;
    options.embedding.place = place;
    std::vector<int64_t> read_backs;
    options.on_epoch = [&](const EpochReport&) { read_backs.push_back(stand_in_read_backs()); };
    table_trainer(id_problem(Inputs::kDenseAndIds), options).fit();
    EXPECT_EQ(read_backs[2] - read_backs[1], 2) << static_cast<int>(place);
  }
}

Workload learned_workload(std::optional<int64_t> device = {}) {
  return {.graph = {.nodes = 2'000'000, .edges = 10'000'000, .learned_width = 128},
          .model = {.history_widths = {16}, .step = [](const BatchShape&) { return StepBytes(); }},
          .task = {4, 4},
          .method = &gas_method(),
          .embedding = {.rows = 2'000'000, .dim = 128},
          .free_device_bytes = device};
}

Choice table_choice(int64_t mib, const TrainOptions& options = {},
                    std::optional<int64_t> device = {}) {
  return estimated_choice(learned_workload(device), options, mib * kMiB);
}

TEST(TablePlan, CountsFourCopiesAndGoesToDiskWhenTheyDoNotFit) {
  constexpr int64_t kCopy = int64_t{2'000'000} * 128 * 4;
  const Choice roomy = table_choice(8000);
  EXPECT_EQ(roomy.placement.embedding_place, Place::kRam);
  EXPECT_GT(roomy.footprint.total().ram_bytes, 4 * kCopy);
  EXPECT_LT(table_choice(8000, {.optimizer = Optimizer::kSgd}).footprint.total().ram_bytes,
            3 * kCopy);

  const Choice tight = table_choice(2000, {.checkpoint = "somewhere"});
  EXPECT_TRUE(tight.placement.embedding_on_disk() && !tight.placement.rows_on_disk());
  EXPECT_GT(tight.placement.cached_embedding_rows, 0);
  EXPECT_LE(tight.footprint.total().ram_bytes, 2000 * kMiB);
  EXPECT_GE(tight.footprint.total().disk_bytes, 12 * kCopy) << "with two checkpoints";
  EXPECT_EQ(with_choice({}, learned_workload(), tight).embedding.place, Place::kDisk);
}

TEST(TablePlan, PutsItOnADeviceOnlyIfThereIsRoomToSpare) {
  const Choice large = table_choice(8000, {}, 16000 * kMiB);
  EXPECT_EQ(large.placement.embedding_place, Place::kDevice);
  EXPECT_GT(large.footprint.total().device_bytes, 2900 * kMiB);
  EXPECT_EQ(table_choice(8000, {}, 8000 * kMiB).placement.embedding_place, Place::kRam);
  EXPECT_THAT([] { table_choice(8000, {.embedding = {.place = Place::kDevice}}, 2000 * kMiB); },
              Refuses("set embedding-store to ram"));
}

}  // namespace
}  // namespace hindsight::test
