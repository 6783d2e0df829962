// What several ranks add to a plan is held against what they really allocate.

#include <hindsight/core/budget.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/probes/tensor_meter.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/tests/engine/allocations.h>
#include <hindsight/tests/ranks/world.h>

namespace hindsight::test {
namespace {

using RankFootprint = Allocations;

constexpr int64_t kWideFeatures = 256;

// A random graph cuts badly, so many rows of a halo are another rank's.
Dataset wide_problem() {
  Dataset data = problem_on(random_graph(0, {.nodes = 6000, .edges = 30'000}), 0);
  data.features = {.width = kWideFeatures, .values = std::vector<float>(6000 * kWideFeatures)};
  Random random{RandomKey(1)};
  for (float& value : data.features.values) value = static_cast<float>(random.normal());
  return data;
}

std::shared_ptr<ScalableGNN> wide_sage() {
  return ready_model_with("sage", {{"hidden", "256"}}, {kWideFeatures, kClasses});
}

// No layer runs, so all that a pass allocates is for the rows that travel.
TEST_F(RankFootprint, TheExchangeCoversTheRowsUnderWay) {
  for (const TrainOptions& options : {three_steps(1), sampled_steps(1)}) {
    TrainOptions together = on_all_ranks(options);
    together.parts = 48;
    together.storage.remote_cache_size = 0;
    together.history.gradients = false;
    together.standardize_features = true;  // Scaled rows are copies, which is the dearest case.
    if (options.method == Method::kNeighbor) together.batch_size = 400;
    const auto model = wide_sage();
    const PreparedRun run = prepared_for(*model, wide_problem(), together);
    model->attach(run.loader, run.options().history);
    SamplingOptions largest = sampled_steps(1).sampling;
    largest.sampler = Sampler::kIndependent;
    const NeighborLoader samples(run.loader, 400, largest);
    const TensorMeter meter(INT64_MAX);
    for (Batch& batch :
         options.method == Method::kNeighbor ? samples.epoch(0) : run.loader.epoch(0)) {
      if (batch.transit->route) LayerRunner(*model).start_pulls(batch);
      for (const auto& pull : batch.transit->shared_pulls) pull->get();
    }
    // The plan assumes the largest sample, and that no row is a rank's own, as on many ranks. It
    // also has room for the histories of an evaluation, and for the weights' gradients.
    EXPECT_TRUE(covers(planned(run.plan, "exchange between ranks").ram_bytes,
                       world().together().max_of(meter.peak()), 8));
  }
}

TEST_F(RankFootprint, TheRemoteCacheIsAsLargeAsItsItem) {
  TrainOptions options = on_all_ranks(three_steps(1));
  options.storage.remote_cache_size = 0;
  const Held without = held_by(wide_sage, wide_problem(), options);
  options.storage.remote_cache_size = 2 * kMiB;
  const Held with = held_by(wide_sage, wide_problem(), options);
  EXPECT_TRUE(covers(planned(with.plan, "remote row cache").ram_bytes, with.beyond(without), 1.25));
}

}  // namespace
}  // namespace hindsight::test
