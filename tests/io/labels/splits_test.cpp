#include <numeric>

#include <hindsight/io/labels/splits.h>
#include <hindsight/tests/io/node_arrays.h>

namespace hindsight::test {
namespace {

using SplitsTest = NodeArraysFixture;

int64_t members_in(const Labels& labels, const std::vector<NodeId>& split, int label) {
  return std::ranges::count_if(split, [&](NodeId node) {
    return labels.multi_label ? labels.values[(node * labels.width()) + label] == 1
                              : labels.values[node] == label;
  });
}

TEST_F(SplitsTest, ADrawnSplitKeepsEachClassesShare) {
  const std::vector<int> ends{1, 3, 6, 14, 77, kNodes};
  put_labels([&](int node) { return std::ranges::upper_bound(ends, node) - ends.begin(); });
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Dataset data = load({.split_seed = seed});
    const auto members = [&](const std::vector<NodeId>& split) {
      std::vector<int64_t> counts(ends.size());
      for (const NodeId node : split) ++counts[data.labels.values[node]];
      return counts;
    };
    EXPECT_THAT(members(data.splits.train), ::testing::ElementsAre(1, 1, 1, 4, 38, 135));
    EXPECT_THAT(members(data.splits.val), ::testing::ElementsAre(0, 1, 1, 2, 12, 44));
    EXPECT_THAT(members(data.splits.test), ::testing::ElementsAre(0, 0, 1, 2, 13, 44));
  }
  EXPECT_NE(load({.split_seed = 1}).splits.val, load().splits.val);
}

TEST_F(SplitsTest, EachRareLabelOfSeveralReachesEverySplit) {
  std::vector<int64_t> y;
  for (int node = 0; node < kNodes; ++node)
    y.insert(y.end(), {node % 2, node < 3 ? 1 : 0, node % 75 == 74 ? 1 : 0});
  put("y", y, {kNodes, 3});
  for (uint64_t seed = 0; seed < 20; ++seed) {
    const Dataset data = load({.split_seed = seed});
    for (const auto* split : {&data.splits.train, &data.splits.val, &data.splits.test}) {
      for (int label = 0; label < 3; ++label) EXPECT_GT(members_in(data.labels, *split, label), 0);
    }
  }
}

TEST_F(SplitsTest, TheFirstReleasesRulesDrawItsSplit) {
  std::vector<NodeId> nodes(kNodes);
  std::iota(nodes.begin(), nodes.end(), 0);
  Random(RandomKey(3).with("split")).shuffle(nodes);
  nodes.resize(kNodes / 5);
  std::ranges::sort(nodes);
  EXPECT_EQ(load({.split_seed = 3, .data_rules = 1}).splits.val, nodes);
}

TEST_F(SplitsTest, OverlapsAreRefusedUnlessAllowed) {
  put("train_idx", {0, 1, 2});
  put("test_idx", {2, 3});
  EXPECT_THAT(loading(), Refuses("the training and test splits overlap"));
  EXPECT_THAT(loading(), Refuses("--allow-split-overlap"));
  EXPECT_THAT(load({.allow_split_overlap = true}).splits.test, ::testing::ElementsAre(2, 3));
}

TEST_F(SplitsTest, ValidMaskIsTheValidationSplit) {
  std::vector<int64_t> mask(kNodes);
  mask[4] = mask[9] = 1;
  put("valid_mask", mask);
  EXPECT_THAT(load().splits.val, ::testing::ElementsAre(4, 9));
}

}  // namespace
}  // namespace hindsight::test
