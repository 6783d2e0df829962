#include <hindsight/engine/tasks/class_scores.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

// So many nodes of each class, of which every fifth validates and the rest train.
GraphSource with_classes(const std::vector<int>& sizes) {
  GraphSource source{.name = "the graph", .labels = {.num_classes = std::ssize(sizes)}};
  for (int32_t label = 0; label < std::ssize(sizes); ++label)
    source.labels.values.insert(source.labels.values.end(), sizes[label], label);
  source.num_nodes = static_cast<NodeId>(source.labels.values.size());
  for (NodeId node = 0; node < source.num_nodes; ++node)
    (node % 5 == 0 ? source.splits.val : source.splits.train).push_back(node);
  return source;
}

TEST(ClassMetric, AlwaysNamingTheCommonClassDoesNotScoreWell) {
  EXPECT_EQ(class_metric(with_classes({990, 5, 5}), {}), Metric::kMeanRecall);
  EXPECT_EQ(class_metric(with_classes({990, 0, 10}), {}), Metric::kRocAuc);
  EXPECT_EQ(class_metric(with_classes({60, 20, 20}), {}), Metric::kAccuracy);
  EXPECT_EQ(class_metric(with_classes({990, 5, 5}), {.metric = Metric::kAccuracy}),
            Metric::kAccuracy);
}

TEST(ClassMetric, ValidationNodesOfOneClassAreRefusedUnderEveryMetric) {
  GraphSource source = with_classes({50, 50});
  source.splits.val.resize(10);
  for (const Metric metric :
       {Metric::kAuto, Metric::kAccuracy, Metric::kMeanRecall, Metric::kMicroF1, Metric::kRocAuc}) {
    EXPECT_THAT([&] { class_metric(source, {.metric = metric}); },
                Refuses("the graph", "all of one class"));
  }
  EXPECT_EQ(class_metric(source, {.eval_every = 0}), Metric::kAccuracy);
}

}  // namespace
}  // namespace hindsight::test
