// Each item of a plan is held against what the run really allocates.

#include <hindsight/core/budget.h>
#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/probes/tensor_meter.h>
#include <hindsight/engine/train/run_request.h>
#include <hindsight/tests/engine/allocations.h>
#include <hindsight/tests/support/stand_in.h>

namespace hindsight::test {
namespace {

using PlannedOnDevice = DeviceTest;
HINDSIGHT_TEST_ON(PlannedOnDevice, "stand_in");

constexpr NodeId kPlannedNodes = 3000;

Dataset planned_problem(const ProblemOptions& options = {}) {
  return problem_on(random_graph(0, {.nodes = kPlannedNodes, .edges = 4000}), 0, options);
}

// GCNII also carries a row from its first layer to all the others.
std::shared_ptr<ScalableGNN> wide_model(const std::string& name, const DataShape& shape = kShape) {
  return ready_model_with(name, {{"hidden", "256"}}, shape);
}

// Scratch files have no names, but the process has them open.
int64_t open_bytes_in(const std::filesystem::path& folder) {
  int64_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    std::error_code closed;
    if (std::filesystem::read_symlink(entry, closed).string().starts_with(folder.string()))
      bytes += static_cast<int64_t>(std::filesystem::file_size(entry));
  }
  return bytes;
}

TEST(Planned, HistoriesInRamAreTheStoresThatAreMade) {
  for (const Dataset& data :
       {planned_problem(), problem_on(random_graph(0, {.nodes = 300, .edges = 6000}), 0)}) {
    int64_t made = 0;
    TrainOptions options = small_batches(1);
    options.history.make_store = [&](int64_t rows, int64_t width) {
      made += 4 * rows * width;
      return ram_store(rows, width);
    };
    const Trainer trainer(ready_model_with("sage", {{"layers", "6"}}), data, options);
    EXPECT_EQ(planned(trainer.plan(), "histories").ram_bytes, made);
  }
}

TEST(Planned, RoundedAndGradientHistoriesAreAsLargeAsTheirStores) {
  for (const Batching batching : {Batching::kFixed, Batching::kRegroup}) {
    for (const RowType type : {RowType::kFp32, RowType::kBf16, RowType::kInt8}) {
      TrainOptions options = small_batches(1);
      options.batching = batching;
      options.history = {.type = type, .gradients = true};
      const auto model = wide_model("sage");
      const Trainer trainer(model, planned_problem(), options);
      EXPECT_TRUE(covers(planned(trainer.plan(), "histories").ram_bytes +
                             planned(trainer.plan(), "gradient histories").ram_bytes,
                         model->history_bytes()));
    }
  }
}

TEST_P(PlannedOnDevice, HistoriesAndTheirPoolAreWhatTheDeviceGives) {
  const auto& device = dynamic_cast<const StandIn&>(*test_accelerator()).ledger();
  for (const HistoryOptions& history : {HistoryOptions{.place = Place::kDevice},
                                        {.place = Place::kRam},
                                        {.pool_size = 5},
                                        {.buffer_size = kPlannedNodes},
                                        {.place = Place::kDisk}}) {
    for (const std::string name : {"sage", "gcn2"}) {
      TrainOptions options = small_batches(1);
      options.history = history;
      const auto model = wide_model(name);
      const GraphSource source = as_source(planned_problem());
      const PreparedRun run =
          prepare_for_training(*model, source, checked_request(model.get(), source, options));
      const int64_t pinned = device.staging_bytes;
      model->attach(run.loader, run.options().history);

      EXPECT_EQ(model->history_place(), run.options().history.place);
      if (history.place == Place::kDevice) {
        EXPECT_TRUE(covers(planned(run.plan, "histories").device_bytes, model->history_bytes()));
      } else {
        EXPECT_EQ(planned(run.plan, "histories").device_bytes, 0);
        EXPECT_TRUE(covers(planned(run.plan, "transfer pool").ram_bytes,
                           device.staging_bytes - pinned, 1.25));
      }
    }
  }
}

TEST(Planned, FilesAreNoLargerThanTheirItems) {
  for (const Batching batching : {Batching::kFixed, Batching::kRegroup}) {
    const ScratchFolder folder;
    TrainOptions options = small_batches(2);
    options.batching = batching;
    options.checkpoint = folder / "checkpoint";
    options.history = {.place = Place::kDisk, .gradients = true};
    options.storage = {.cache_size = 0, .disk = {.scratch = folder / "scratch"}};
    Trainer trainer(wide_model("sage"), planned_problem(), options);
    trainer.fit();
    const RunPlan& plan = trainer.plan();
    EXPECT_TRUE(covers(
        planned(plan, "histories").disk_bytes + planned(plan, "gradient histories").disk_bytes,
        open_bytes_in(folder / "scratch"), 1.2));
    // The last one stays until the next is whole.
    EXPECT_TRUE(covers(planned(plan, "checkpoints").disk_bytes / 2,
                       static_cast<int64_t>(std::filesystem::file_size(options.checkpoint)), 1.2));
  }
}

TEST(Planned, LearnedVectorsOnDiskAreFourCopies) {
  const ScratchFolder folder;
  Dataset data = planned_problem();
  data.features = {};
  TrainOptions options = small_batches(1);
  options.embedding.place = Place::kDisk;
  options.storage.disk.scratch = folder.path();
  int64_t on_disk = 0;
  options.after_epoch = [&](const EpochReport&) { on_disk = open_bytes_in(folder.path()); };
  Trainer trainer(wide_model("sage", {input_width(data, options), kClasses}), data, options);
  trainer.fit();
  EXPECT_TRUE(covers(planned(trainer.plan(), "learned vectors").disk_bytes, on_disk));
}

TEST(Planned, EdgesAndFeaturesAreTheirArrays) {
  for (const bool sparse : {false, true}) {
    const Dataset data = planned_problem({.sparse = sparse});
    const auto bytes_of = [](const auto&... arrays) {
      return (std::ssize(std::as_bytes(std::span(arrays))) + ...);
    };
    const RunPlan plan = Trainer(wide_model("sage"), data, small_batches(1)).plan();
    EXPECT_TRUE(covers(
        planned(plan, "edges").ram_bytes,
        bytes_of(data.graph.offsets().subspan(1), data.graph.sources(), data.graph.weights())));
    EXPECT_TRUE(
        covers(planned(plan, "features").ram_bytes + 8,
               bytes_of(data.features.values, data.features.columns, data.features.offsets)));
  }
}

TEST(Planned, WeightsAndBatchesCoverTheTensorsOfARun) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "tensors bypass the arena, which does the measuring";
#endif
  for (const Method method : {Method::kGas, Method::kNeighbor, Method::kFull}) {
    for (const std::string name : {"gcn2", "gin"}) {
      SCOPED_TRACE(fmt::format("{}, method {}", name, static_cast<int>(method)));
      TrainOptions options = small_batches(1);
      options.method = method;
      if (method == Method::kNeighbor) options.batch_size = 500;
      options.storage.memory = 16 * 1024 * kMiB;  // Without a budget, small needs are only guessed.
      Trainer trainer(wide_model(name), planned_problem(), options);
      const TensorMeter meter(INT64_MAX);
      EXPECT_TRUE(covers(planned(trainer.plan(), "weights").ram_bytes +
                             planned(trainer.plan(), "batches").ram_bytes,
                         meter.measure([&] { trainer.fit(); }), 3));
    }
  }
}

using PlannedHeap = Allocations;

int64_t planned_ram(const RunPlan& plan, const std::vector<std::string_view>& names) {
  int64_t bytes = 0;
  for (const std::string_view name : names) bytes += planned(plan, name).ram_bytes;
  return bytes;
}

// One layer needs no histories, and without evaluation no batch is kept.
TEST_F(PlannedHeap, LabelsIdsAndHaloListsAreWhatARunHoldsBesideItsGraph) {
  constexpr int64_t kObjects = 32 << 10;  // They do not grow with the graph, and count as program.
  for (const bool multi_label : {false, true}) {
    for (const std::string name : {"sage", "gcn"}) {
      TrainOptions options = small_batches(1);
      options.eval_every = 0;
      const auto [plan, bytes] =
          held_by([&] { return ready_model_with(name, {{"layers", "1"}}); },
                  problem_on(random_graph(0, {.nodes = 30'000, .edges = 60'000}), 0,
                             {.multi_label = multi_label}),
                  options);
      EXPECT_TRUE(covers(planned(plan, "labels, ids and halo lists").ram_bytes,
                         bytes - planned_ram(plan, {"edges", "features"}) - kObjects, 1.1));
    }
  }
}

TEST_F(PlannedHeap, ARowCacheAndTheIndicesAreWhatStoresOnDiskHold) {
  for (const Batching batching : {Batching::kFixed, Batching::kRegroup}) {
    for (const CachePolicy policy : {CachePolicy::kPlanned, CachePolicy::kLru}) {
      const ScratchFolder folder;
      TrainOptions options = small_batches(1);
      options.batching = batching;
      options.history = {.place = Place::kDisk, .gradients = false};
      options.storage = {
          .cache_policy = policy, .cache_size = 0, .disk = {.scratch = folder.path()}};
      const auto make = [] { return wide_model("sage"); };
      const Held without = held_by(make, planned_problem(), options);
      options.storage.cache_size = 2 * kMiB;
      const Held with = held_by(make, planned_problem(), options);
      EXPECT_TRUE(covers(planned(with.plan, "row cache").ram_bytes, with.beyond(without), 1.25));

      options.history.place = Place::kRam;
      const Held in_ram = held_by(make, planned_problem(), options);
      const int64_t for_the_disk =
          without.bytes - (in_ram.bytes - planned(in_ram.plan, "histories").ram_bytes);
      EXPECT_GE(planned_ram(without.plan, {"disk buffers and indices", "transfer pool"}),
                for_the_disk);
    }
  }
}

TEST_F(PlannedHeap, ASeparateGraphIsHeldOnce) {
  Dataset data = planned_problem();
  data.splits.val = {};
  TrainOptions options = small_batches(1);
  options.eval_graphs = 1;
  const auto make = [] { return ready_model_with("sage"); };
  const Held without = held_by(make, data, options);
  data.val_data = std::make_shared<const Dataset>(
      problem_on(random_graph(1, {.nodes = 20'000, .edges = 60'000}), 1));
  const Held with = held_by(make, data, options);
  EXPECT_TRUE(
      covers(planned(with.plan, "separate graphs").ram_bytes, with.bytes - without.bytes, 2));
}

}  // namespace
}  // namespace hindsight::test
