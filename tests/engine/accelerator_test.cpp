// What is special about training on an accelerator. All else is tested on every device alike.

#include <numeric>

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/history/history.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/tests/engine/problems.h>
#include <hindsight/tests/history/test_stores.h>
#include <hindsight/tests/support/stand_in.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

using Accelerated = DeviceTest;
HINDSIGHT_TEST_ON(Accelerated, "stand_in", "cuda");

// For what only the stand-in can count.
using Counted = DeviceTest;
HINDSIGHT_TEST_ON(Counted, "stand_in");

using OnAGpu = DeviceTest;
HINDSIGHT_TEST_ON(OnAGpu, "cuda");

std::shared_ptr<ScalableGNN> noisy_model(const std::string& name) {
  return ready_model_with(name, {{"hidden", "16"}, {"dropout", "0.2"}, {"lipschitz", "1"}});
}

// Adam would magnify rounding wherever a gradient is near zero.
TrainOptions plain_steps() {
  TrainOptions options = small_batches(3);
  options.optimizer = Optimizer::kSgd;
  options.clip = 1;
  options.balance_classes = true;
  return options;
}

TEST_P(Accelerated, TrainingAgreesWithTheCpuDropoutAndNoiseIncluded) {
  for (const std::string name : {"gin", "sage", "gcn"}) {
    const Dataset data =
        random_problem(1, {.sparse = name == "gcn", .multi_label = name == "sage"});
    TrainOptions options = plain_steps();
    options.accelerator = nullptr;
    Trainer on_the_cpu(noisy_model(name), data, options);
    const std::vector<double> expected = losses_of(on_the_cpu.fit());
    for (const GpuAggregation aggregation : kGpuAggregations) {
      SCOPED_TRACE(fmt::format("{}, aggregation {}", name, static_cast<int>(aggregation)));
      options.accelerator = test_accelerator();
      options.gpu_aggregation = aggregation;
      Trainer trainer(noisy_model(name), data, options);
      EXPECT_THAT(losses_of(trainer.fit()),
                  ::testing::Pointwise(::testing::DoubleNear(1e-3), expected));
      EXPECT_TRUE(close(trainer.predict(), on_the_cpu.predict(), 1e-3));
    }
  }
}

TEST_P(Accelerated, NarrowProductsChangeTheLossOnlyALittle) {
  require_repeatable_bits();
  const auto first_loss = [](const std::string& name, Precision precision) {
    TrainOptions options = plain_steps();
    options.precision = precision;
    options.history.place = Place::kRam;
    return Trainer(noisy_model(name), random_problem(), options).fit().epochs[0].loss;
  };
  for (const std::string name : {"gin", "sage", "gcn"}) {
    SCOPED_TRACE(name);
    const double exact = first_loss(name, Precision::kFp32);
    EXPECT_NEAR(first_loss(name, Precision::kTf32), exact, 0.01 * exact);
    const double narrow = first_loss(name, Precision::kBf16);
    EXPECT_NEAR(narrow, exact, 0.05 * exact);
    EXPECT_NE(narrow, exact);
    EXPECT_EQ(first_loss(name, Precision::kFp32), exact) << "a precision has outlived its run";
  }
}

TEST_P(Accelerated, AUsersOwnProductsRunInBf16Too) {
  const auto model = std::make_shared<Scripted>(ModelOptions{.history_widths = {kClasses}});
  model->script = [&](int layer, const Embeddings& x, const Subgraph& graph, LayerState&) {
    if (layer == 1) return aggregate(x, graph);
    torch::Tensor product = x.own().mm(model->weight);
    EXPECT_EQ(product.scalar_type(), torch::kBFloat16);
    return product;
  };
  TrainOptions options = small_batches(8);
  options.precision = Precision::kBf16;
  const std::vector<double> losses = losses_of(Trainer(model, random_problem(), options).fit());
  EXPECT_LT(losses.back(), losses.front());
}

TEST_P(Accelerated, RunningOutOfMemoryNamesABatchSizeThatFits) {
  const auto train = [](int64_t room_for_rows, int64_t batch_size) {
    const auto model = std::make_shared<Scripted>();
    model->script = [&](int, const Embeddings& x, const Subgraph& graph, LayerState&) {
      if (graph.num_own() > room_for_rows) {
        // A real GPU gives its own refusal.
        if (graph.device().is_cuda()) x.own().new_empty({int64_t{1} << 42U});
        C10_THROW_ERROR(OutOfMemoryError, "out of memory");
      }
      return x.own().mm(model->weight);
    };
    TrainOptions options = small_batches(1);
    options.partitioner = Partitioner::kRandom;  // Twelve parts of five nodes.
    options.parts = 12;
    options.batch_size = batch_size;
    Trainer(model, random_problem(), options).fit();
  };
  EXPECT_THAT([&] { train(17, 12); },
              Refuses<Error>("out of memory with batch-size 12", "batch-size 3 fits"));
  EXPECT_NO_THROW(train(17, 3));
  EXPECT_THAT([&] { train(4, 12); },
              Refuses<Error>("not even one cluster fits", "more than 12 parts"));
}

TEST_P(Accelerated, RunningOutOfMemoryOnASecondGraphNamesItsOwnSetting) {
  const auto model = std::make_shared<Scripted>();
  model->script = [&](int, const Embeddings& x, const Subgraph& graph, LayerState&) {
    if (graph.num_own() > 60) C10_THROW_ERROR(OutOfMemoryError, "out of memory");
    return x.own().mm(model->weight);
  };
  Dataset data = random_problem();
  data.val_data = std::make_shared<Dataset>(problem_on(paths(std::vector<NodeId>(40, 2)), 0));
  Trainer trainer(model, data, small_batches(1));
  EXPECT_THAT([&] { trainer.fit(); }, Refuses<Error>("second graph", "eval-graphs from 512"));
  EXPECT_THAT([&] { trainer.predict(*data.val_data); }, Refuses<Error>("second graph"));
}

TEST_P(Accelerated, SerialTransfersGiveTheSameBits) {
  require_repeatable_bits();
  TrainOptions options = plain_steps();
  options.history.place = Place::kRam;
  const std::vector<double> overlapped =
      losses_of(Trainer(noisy_model("sage"), random_problem(), options).fit());
  options.accelerator = test_device().is_cuda() ? open_accelerator("cuda", Transfers::kSync)
                                                : std::make_shared<StandIn>(0);
  EXPECT_EQ(losses_of(Trainer(noisy_model("sage"), random_problem(), options).fit()), overlapped);
}

TEST_P(OnAGpu, AUsersStreamGuardGivesTheSameBits) {
  require_repeatable_bits();
  for (const Place place : {Place::kDevice, Place::kRam, Place::kPinned}) {
    TrainOptions options = plain_steps();
    options.history.place = place;
    const std::vector<double> expected =
        losses_of(Trainer(noisy_model("sage"), random_problem(), options).fit());
    const c10::StreamGuard guard(
        c10::impl::VirtualGuardImpl(at::kCUDA).getStreamFromGlobalPool(test_device()));
    // It keeps the stream busy, so that a transfer which does not wait for it would overtake.
    const torch::Tensor large = torch::randn({4096, 4096}, test_device());
    options.on_epoch = [&](const EpochReport&) { large.mm(large); };
    EXPECT_EQ(losses_of(Trainer(noisy_model("sage"), random_problem(), options).fit()), expected);
  }
}

TEST_P(Accelerated, NeitherWorkersNorAResidentGraphChangeABit) {
  require_repeatable_bits();
  for (const Method method : {Method::kGas, Method::kNeighbor}) {
    const auto losses = [&](int64_t prefetch, bool graph_on_device) {
      TrainOptions options = plain_steps();
      options.method = method;
      options.prefetch = prefetch;
      options.storage.graph_on_device = graph_on_device;
      return losses_of(Trainer(noisy_model("gcn"), random_problem(), options).fit());
    };
    const std::vector<double> expected = losses(0, false);
    EXPECT_EQ(losses(4, false), expected);
    EXPECT_EQ(losses(4, true), expected);
  }
}

TEST_P(Accelerated, AStoresFailureEndsTheRunWithItsOwnMessage) {
  for (const Access access : {Access::kWrite, Access::kGather}) {
    TrainOptions options = small_batches(1);
    options.history.make_store = [access](int64_t rows, int64_t width) {
      return failing_store(rows, width, access);
    };
    EXPECT_THAT([&] { Trainer(noisy_model("sage"), random_problem(), options).fit(); },
                Refuses<Error>("the disk is gone"));
  }
}

TEST_P(Accelerated, AProfileHasTheDevicesTimesAndTheProductsOfBothPasses) {
  TrainOptions options = small_batches(2);
  options.profile = true;
  options.method = Method::kFull;
  options.eval_every = 0;
  std::vector<int64_t> launches;
  options.on_epoch = [&](const EpochReport&) { launches.push_back(stand_in_launches()); };
  const auto model = ready_model_with("gcn", {{"layers", "2"}});
  const EpochReport report = Trainer(model, random_problem(), options).fit().epochs.back();
  for (const Phase phase : {Phase::kProducts, Phase::kAggregation, Phase::kRowOperations})
    EXPECT_GT(report.profile[phase], 0) << static_cast<int>(phase);
  // The features need no gradient.
  EXPECT_EQ(report.profile.product_flops, 2 * 60 * 8 * ((2 * kFeatures) + (3 * kClasses)));
  const auto& phases = report.profile.phase_seconds;
  const double all = std::reduce(phases.begin(), phases.end());
  if (!test_device().is_cuda()) {
    EXPECT_EQ(all, launches[1] - launches[0]);
  }
}

TEST_P(Accelerated, RefusesTensorsOnTwoDevices) {
  const torch::Tensor x = torch::ones({2, 3});
  EXPECT_THAT([&] { fused_linear({{x, x.to(test_device())}}); },
              Refuses("fused_linear", "cpu", test_device().str()));
  EXPECT_THAT([&] { History(2, 3).push(x.to(test_device()), 0); }, Refuses("must be on cpu"));
}

TEST_P(Counted, AnEpochReadsBackOnlyItsLossAndStalenessAndPinsNothingNew) {
  const StandIn::Ledger& ledger = dynamic_cast<StandIn&>(*test_accelerator()).ledger();
  for (const Place place : {Place::kDevice, Place::kRam, Place::kPinned}) {
    for (const std::string name : {"gin", "sage", "gcn"}) {
      SCOPED_TRACE(fmt::format("{}, place {}", name, static_cast<int>(place)));
      TrainOptions options = small_batches(3);
      options.clip = 1;
      options.balance_classes = true;
      options.eval_every = 0;
      options.history.place = place;
      std::vector<int64_t> read_backs;
      options.on_epoch = [&](const EpochReport&) { read_backs.push_back(stand_in_read_backs()); };
      Trainer trainer(noisy_model(name), random_problem(), options);
      const int64_t buffers = ledger.staging_buffers;
      trainer.fit();
      EXPECT_EQ(read_backs[2] - read_backs[0], 2 * 2);
      EXPECT_EQ(ledger.staging_buffers, buffers);
    }
  }
}

TEST_P(Counted, AStepMakesNoBlockingUpload) {
  for (const Method method : {Method::kGas, Method::kNeighbor}) {
    for (const std::string name : {"gin", "sage", "gcn"}) {
      SCOPED_TRACE(fmt::format("{}, method {}", name, static_cast<int>(method)));
      TrainOptions options = small_batches(3);
      options.method = method;
      if (method == Method::kNeighbor) options.sampling.fanout = {2};
      options.eval_every = 0;
      std::vector<int64_t> uploads;
      options.on_epoch = [&](const EpochReport&) {
        uploads.push_back(stand_in_blocking_uploads());
      };
      Trainer(ready_model_with(name), random_problem(), options).fit();
      EXPECT_EQ(uploads[2], uploads[0]);
    }
  }
}

TEST_P(Counted, HistoriesGoOnTheDeviceOnlyWhereTheyFit) {
  constexpr int64_t kHistoryBytes = int64_t{60} * 32 * sizeof(float);
  const auto place_with = [](int64_t capacity, Place asked) {
    TrainOptions options = small_batches(1);
    options.accelerator = std::make_shared<StandIn>(0b110, capacity);
    options.history.place = asked;
    return Trainer(noisy_model("sage"), random_problem(), options).options().history.place;
  };
  EXPECT_EQ(place_with(2 * kHistoryBytes, Place::kAuto), Place::kDevice);
  EXPECT_EQ(place_with(kHistoryBytes, Place::kAuto), Place::kRam);
  EXPECT_EQ(place_with(kHistoryBytes, Place::kDevice), Place::kDevice);
  EXPECT_THAT([&] { place_with(kHistoryBytes / 2, Place::kDevice); },
              Refuses("free", "history to ram"));
}

TEST_P(Counted, ASecondGraphsHistoriesStayOffTheDeviceIfTheFirstOnesDo) {
  const StandIn::Ledger& ledger = dynamic_cast<StandIn&>(*test_accelerator()).ledger();
  for (const Place place : {Place::kDevice, Place::kRam}) {
    const auto model = noisy_model("sage");
    const auto loader_for = [](const Dataset& data) {
      return loader_of(data, metis(data.graph, 6), {});
    };
    model->attach(loader_for(random_problem()), {.place = place});
    const int64_t before = ledger.copies_to_host;
    model->infer(EvalSubgraphLoader(loader_for(random_problem(1))));
    EXPECT_EQ(ledger.copies_to_host > before, place == Place::kRam);
  }
}

TEST_P(Counted, TheNextBatchTravelsEarlyButTheHostNeverRunsFarAhead) {
  // The computation is as late as it may be. No tensor is read, so LibTorch does not notice.
  const auto blocks_and_peak = [](int32_t batches) {
    const auto device = std::make_shared<StandIn>(0b001);
    const Dataset data = problem_on(paths(std::vector<NodeId>(batches, 5)), 0);
    const Partition partition = connected_components(data.graph);
    const SubgraphLoader loader(clustered(permute(data, partition), partition.clusters),
                                {.accelerator = device, .graph_on_device = false});
    std::vector<size_t> blocks;
    for ([[maybe_unused]] const Batch& batch : loader.epoch(0))
      blocks.push_back(device->ledger().blocks.size());
    return std::pair{blocks, device->peak_bytes()};
  };
  const auto [blocks, peak] = blocks_and_peak(6);
  EXPECT_EQ(blocks.front(), blocks.back() / 3) << "two of six batches are sent by the first step";
  EXPECT_EQ(blocks_and_peak(60).second, peak);
}

}  // namespace
}  // namespace hindsight::test
