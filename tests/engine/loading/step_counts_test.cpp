// What a step asks of an accelerator. The host bounds a GPU's speed by these counts, so a change
// that raises one must say why here.

#include <hindsight/tests/engine/problems.h>
#include <hindsight/tests/support/stand_in.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

using StepCounts = DeviceTest;
HINDSIGHT_TEST_ON(StepCounts, "stand_in");

constexpr int64_t kCountedSteps = 10;
constexpr int64_t kProbes = 1;  // Of staleness, in an epoch. Each is a batch too.
constexpr NodeId kCountedNodes = 1000;

struct Counts {
  int64_t launches = 0;  // Our kernels and LibTorch's operations.
  int64_t uploads = 0;
  int64_t uploaded_bytes = 0;
  int64_t read_backs = 0;
};

Dataset counted_problem() {
  return problem_on(random_graph(0, {.nodes = kCountedNodes, .edges = 10000}), 0);
}

TrainOptions counted_options(Method method = Method::kGas) {
  TrainOptions options = small_batches(3);
  options.method = method;
  options.partitioner = Partitioner::kRandom;
  options.parts = 2 * kCountedSteps;
  options.eval_every = 0;
  options.average_weights = false;
  options.history.gradients = false;
  options.gpu_aggregation = GpuAggregation::kOwn;
  if (method == Method::kNeighbor) {
    options.batch_size = kCountedNodes * 3 / 5 / kCountedSteps;
    options.sampling.fanout = {3};
  }
  return options;
}

// Of the last epoch.
Counts counts_of(const std::string& model, TrainOptions options) {
  const StandIn::Ledger& ledger = dynamic_cast<StandIn&>(*options.accelerator).ledger();
  Counts before;
  Counts after;
  options.on_epoch = [&](const EpochReport&) {
    before =
        std::exchange(after, {stand_in_launches(), ledger.copies_to_device, ledger.uploaded_bytes,
                              stand_in_read_backs() + stand_in_blocking_uploads()});
  };
  Trainer(ready_model_with(model), counted_problem(), options).fit();
  return {after.launches - before.launches, after.uploads - before.uploads,
          after.uploaded_bytes - before.uploaded_bytes, after.read_backs - before.read_backs};
}

TEST_P(StepCounts, OfLaunchesStayWithinTheirBounds) {
  struct Bound {
    std::string model;
    Method method;
    Precision precision;
    int64_t launches;
  };
  for (const auto& [model, method, precision, launches] :
       {Bound{"sage", Method::kGas, Precision::kFp32, 72},
        Bound{"sage", Method::kGas, Precision::kBf16, 92},
        Bound{"sage", Method::kNeighbor, Precision::kFp32, 83},
        Bound{"gcn", Method::kGas, Precision::kFp32, 60},
        Bound{"gat", Method::kGas, Precision::kFp32, 184},
        Bound{"gin", Method::kGas, Precision::kFp32, 156}}) {
    TrainOptions options = counted_options(method);
    options.precision = precision;
    EXPECT_LE(counts_of(model, options).launches / kCountedSteps, launches)
        << model << ", method " << static_cast<int>(method);
  }
}

TEST_P(StepCounts, OfAResidentGraphAreOneUploadOfIds) {
  for (const std::string model : {"sage", "gcn", "gat", "gin", "pna"}) {
    SCOPED_TRACE(model);
    const Counts epoch = counts_of(model, counted_options());
    // The batch's nodes and labels. A probe also pulls the rows that it compares.
    EXPECT_LE(epoch.uploads, kCountedSteps + (2 * kProbes));
    EXPECT_LE(epoch.uploaded_bytes, (30 + (8 * kCountedSteps)) * kCountedNodes);
    EXPECT_EQ(epoch.read_backs, 2) << "the epoch's loss and staleness";
  }
}

TEST_P(StepCounts, OfFixedBatchesAreAReplayAndTheOptimizer) {
  for (const std::string model : {"sage", "gin"}) {
    for (const bool gradients : {false, true}) {
      TrainOptions options = counted_options();
      options.batching = Batching::kFixed;
      options.history.gradients = gradients;
      const Counts epoch = counts_of(model, options);
      // Two copies of the labels, the keys, the replay, the sum of losses, and two for Adam.
      EXPECT_LE(epoch.launches, (7 * kCountedSteps) + (70 * kProbes)) << model;
      EXPECT_LE(epoch.uploads, 2 * kProbes) << model;
    }
  }
}

TEST_P(StepCounts, OfAStreamedGraphAddOnlyItsFeaturesAndHistoriesAsUploads) {
  TrainOptions options = counted_options();
  options.storage.graph_on_device = false;
  options.history.place = Place::kPinned;
  const Counts epoch = counts_of("sage", options);
  // The edges and labels, own and halo features, and two histories. A probe also pulls the
  // rows that it compares.
  EXPECT_LE(epoch.uploads, (5 * kCountedSteps) + (7 * kProbes));
  EXPECT_EQ(epoch.read_backs, 2);
}

TEST_P(StepCounts, OfGradientHistoriesIncludeNoReadBack) {
  for (const Place place : {Place::kDevice, Place::kPinned, Place::kRam, Place::kDisk}) {
    for (const Batching batching : {Batching::kFixed, Batching::kRegroup}) {
      TrainOptions options = counted_options();
      options.history.place = place;
      options.batching = batching;
      const int64_t without = counts_of("sage", options).read_backs;
      options.history.gradients = true;
      EXPECT_EQ(counts_of("sage", options).read_backs, without)
          << "place " << static_cast<int>(place) << ", batching " << static_cast<int>(batching);
    }
  }
}

TEST_P(StepCounts, OfSamplesFromAResidentGraphAreOneUploadOfLabels) {
  const Counts epoch = counts_of("sage", counted_options(Method::kNeighbor));
  EXPECT_EQ(epoch.uploads, kCountedSteps + 1) << "and all the seeds at once";
  EXPECT_LE(epoch.uploaded_bytes, 16 * kCountedNodes);
  EXPECT_EQ(epoch.read_backs, 1 + 7) << "the loss, and the sizes of all the samples at once";
}

TEST_P(StepCounts, OfAnEvaluationIncludeOneReadBack) {
  TrainOptions options = counted_options();
  const int64_t training = counts_of("sage", options).read_backs;
  options.eval_every = 1;
  EXPECT_EQ(counts_of("sage", options).read_backs, training + 1);
}

TEST_P(StepCounts, ThePlanPutsAGraphOnTheDeviceOnlyWhereItFitsAndKnowsItsSize) {
  const auto planned_and_held = [](int64_t capacity, bool allowed) {
    const auto device = std::make_shared<StandIn>(0, capacity);
    TrainOptions options = counted_options();
    options.accelerator = device;
    options.storage.graph_on_device = allowed;
    options.method = Method::kNeighbor;  // Without inference, no batch stays beside the graph.
    Trainer trainer(ready_model_with("gcn"), counted_problem(), options);
    trainer.fit();
    int64_t planned = 0;
    for (const PlanItem& item : trainer.plan().training)
      planned += item.name == "edges" ? item.device_bytes : 0;
    return std::pair(planned, device->ledger().bytes);
  };
  const auto [nothing, streaming] = planned_and_held(1 << 30, false);
  EXPECT_EQ(nothing, 0);
  const auto [planned, held] = planned_and_held(1 << 30, true);
  EXPECT_NEAR(held - streaming, planned, 0.01 * static_cast<double>(planned));
  EXPECT_GT(planned, 80 * kCountedNodes);
  EXPECT_EQ(planned_and_held(2 * planned, true).first, 0);
}

}  // namespace
}  // namespace hindsight::test
