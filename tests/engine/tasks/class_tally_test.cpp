#include <cmath>

#include <hindsight/engine/tasks/class_scores.h>
#include <hindsight/engine/train_result.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

struct ScoredNode {
  std::vector<float> logits;
  std::vector<int32_t> labels;
};

Scores scores_of(const std::vector<ScoredNode>& nodes) {
  ClassTally scorer(std::ssize(nodes[0].logits), nodes[0].labels.size() > 1, /*with_roc_auc=*/true);
  for (const auto& [logits, labels] : nodes) scorer.add(logits, labels);
  return scorer.finish().value_or(Scores());
}

auto about(double value) { return ::testing::Optional(::testing::DoubleEq(value)); }

TEST(Metrics, OneLabelPerNode) {
  // The fourth class is predicted once, but never occurs.
  const Scores scores = scores_of({{{1, 0, 0, 0}, {0}},
                                   {{1, 0, 0, 0}, {0}},
                                   {{0, 1, 0, 0}, {0}},
                                   {{0, 1, 0, 0}, {1}},
                                   {{0, 0, 0, 1}, {1}},
                                   {{0, 0, 1, 0}, {2}}});
  EXPECT_THAT(scores.get(Metric::kAccuracy), about(4.0 / 6));
  EXPECT_THAT(scores.get(Metric::kMicroF1), about(4.0 / 6));
  EXPECT_THAT(scores.get(Metric::kMeanRecall), about(((2.0 / 3) + 0.5 + 1) / 3));
  EXPECT_THAT(scores.get(Metric::kRocAuc), about(((7.5 / 9) + (5.0 / 8) + 1) / 3));

  ClassTally scorer(2, /*multi_label=*/false, /*with_roc_auc=*/false);
  EXPECT_FALSE(scorer.finish());
  EXPECT_THAT([&] { scorer.add(std::vector{0.F, 1.F}, std::vector{2}); }, Refuses("2 classes"));
  EXPECT_THAT([&] { scorer.add(std::vector{0.F, NAN}, std::vector{1}); },
              Refuses<Error>("not finite"));
}

TEST(Metrics, SeveralLabelsPerNode) {
  // Two hits, a false alarm, a miss at a score of exactly 0, and six right refusals.
  const Scores scores = scores_of({{{1, -1}, {1, 0}},
                                   {{1, 0}, {0, 1}},
                                   {{-1, 2}, {0, 1}},
                                   {{-1, -1}, {0, 0}},
                                   {{-1, -1}, {0, 0}}});
  EXPECT_DOUBLE_EQ(scores.at("accuracy"), 0.8);
  EXPECT_DOUBLE_EQ(scores.at("micro_f1"), 4.0 / 6);
  EXPECT_DOUBLE_EQ(scores.at("mean_recall"), 0.75);
  EXPECT_THAT(scores.get(Metric::kRocAuc), about(((3.5 / 4) + 1) / 2));
}

TEST(Metrics, RocAucRanksByProbabilityAndCountsATieAsHalf) {
  // Class 1 leads by 2, 1 and 0 for its members, and by 1, 0 and -1 for the others.
  const Scores tied = scores_of(
      {{{0, 2}, {1}}, {{5, 6}, {1}}, {{-3, -3}, {1}}, {{0, 1}, {0}}, {{9, 9}, {0}}, {{8, 7}, {0}}});
  EXPECT_THAT(tied.get(Metric::kRocAuc), about((3 + 2.5 + 1.5) / 9));
  EXPECT_THAT(scores_of({{{0, 0}, {0}}, {{0, 0}, {1}}}).get(Metric::kRocAuc), about(0.5));
  EXPECT_THAT(scores_of({{{0, 50}, {0}}, {{0, 60}, {1}}}).get(Metric::kRocAuc), about(1));
  EXPECT_EQ(scores_of({{{0, 1}, {1}}, {{1, 0}, {1}}}).get(Metric::kRocAuc), std::nullopt);
}

}  // namespace
}  // namespace hindsight::test
