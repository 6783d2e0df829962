#include <hindsight/kernels/kept_sums.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

// More nodes than are summed at once.
SubgraphLoader loader_with_sums(double halo_rate = 1) {
  const Dataset data =
      problem_on(random_graph(3, {.nodes = 9000, .edges = 30'000, .weighted = true}), 3);
  return loader_of(
      data, random_parts(data.graph, 12),
      {.batch_size = 5, .edges = GcnConvImpl::kEdges, .halo_rate = halo_rate, .keep_sums = true});
}

torch::Tensor summed_afresh(const Batch& batch, const AggregateOptions& options) {
  return aggregate({batch.x.own_rows(), batch.x.halo_rows()}, batch.graph, options);
}

TEST(FeatureSums, AreThoseOfEachBatchWhicheverKindComesFirst) {
  std::vector<AggregateOptions> kinds{{.reduce = Reduce::kMean},
                                      {.weighted = true},
                                      {.reduce = Reduce::kMax},
                                      {.self_weight = torch::full({1}, 1.5)}};
  for (size_t first = 0; first < kinds.size(); ++first) {
    std::ranges::rotate(kinds, kinds.begin() + 1);
    for (Batch& batch : loader_with_sums().epoch(1)) {
      const FeatureSums* kept = FeatureSums::of(batch.x, batch.graph);
      ASSERT_NE(kept, nullptr);
      EXPECT_TRUE(kept->aggregated(kinds.front()).defined());
      for (const AggregateOptions& kind : kinds) {
        const torch::Tensor sums = aggregate(batch.x, batch.graph, kind);
        EXPECT_TRUE(close(sums, summed_afresh(batch, kind), 1e-6));
        sums.zero_();  // A layer may change its result.
      }
    }
  }
}

TEST(FeatureSums, GiveWayToOtherEdgesAndToChangedFeatures) {
  for (Batch& batch : loader_with_sums().epoch(1)) {
    EXPECT_EQ(FeatureSums::of(batch.x, drop_edges(batch.graph, 0.5, RandomKey(1))), nullptr);
    const torch::Tensor before = aggregate(batch.x, batch.graph);
    batch.x.own().mul_(2);
    batch.x.halo().mul_(2);
    EXPECT_TRUE(close(aggregate(batch.x, batch.graph), 2 * before, 1e-6));
  }
  for (const Batch& batch : loader_with_sums(/*halo_rate=*/0.5).epoch(1))
    EXPECT_EQ(FeatureSums::of(batch.x, batch.graph), nullptr);
}

TEST(FeatureSums, ArePlannedWithTheCopyThatABatchGets) {
  const Dataset data = problem_on(paths({20'000}), 1);
  const Trainer trainer(ready_model_with("sage"), data,
                        {.method = Method::kFull, .cache_partition = false, .keep_sums = true});
  const auto& items = trainer.plan().training;
  const auto sums = std::ranges::find(items, "sums of features", &PlanItem::name);
  ASSERT_NE(sums, items.end());
  EXPECT_GE(sums->ram_bytes, 2 * std::span(data.features.values).size_bytes());
}

TEST(FeatureSums, AndLargerBatchesOfEvaluationChangeOnlyTheRoundingOfARun) {
  for (const std::string name : {"sage", "gcn"}) {
    for (const std::string dropout : {"0", "0.5"}) {
      const auto trained = [&](bool quick) {
        TrainOptions options = small_batches(3);
        options.keep_sums = quick;
        options.eval_clusters = quick ? 4 : 0;
        Trainer trainer(ready_model_with(name, {{"input-dropout", dropout}}), random_problem(),
                        options);
        EXPECT_EQ(trainer.plan().options.keep_sums, quick);
        EXPECT_EQ(trainer.plan().options.eval_clusters, options.eval_clusters);
        trainer.fit();
        return trainer.predict();
      };
      EXPECT_TRUE(close(trained(true), trained(false))) << name << " with dropout " << dropout;
    }
  }
}

}  // namespace
}  // namespace hindsight::test
