#include <cmath>
#include <numeric>

#include <hindsight/io/generators.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

using Load = NpyFolderFixture;

TEST_F(Load, NamesWhatItExpectedOfAnUnknownSource) {
  EXPECT_THAT([] { load_dataset("no-such-graph"); }, Refuses("no-such-graph", "cluster"));
  EXPECT_THAT([&] { load_dataset(folder() / "x.npy"); },
              Refuses("no known format", "edge_index.npy", "Planetoid"));
  EXPECT_THAT([] { load_dataset(std::string(5000, 'a')); }, Refuses("too long"));
}

TEST_F(Load, MakesEdgesUndirectedUnlessToldNotTo) {
  put("edge_index", {0, 0, 2, 3, 1, 1, 2, 1}, {2, 4});  // A repeat, a loop and one-way edges.
  const Dataset undirected = load();
  EXPECT_THAT(neighbors_of(undirected, 0), ElementsAre(1));
  EXPECT_THAT(neighbors_of(undirected, 1), ElementsAre(0, 3));
  EXPECT_THAT(neighbors_of(undirected, 2), ElementsAre(2));
  EXPECT_THAT(notices(), HasSubstr("undirected"));
  const Dataset directed = load({.directed = true});
  EXPECT_THAT(neighbors_of(directed, 0), IsEmpty());
  EXPECT_THAT(neighbors_of(directed, 1), ElementsAre(0, 0, 3));
}

TEST_F(Load, ReadsAHubJoinedToEveryNode) {
  constexpr int64_t kNodes = 30'000;
  std::vector<int64_t> edges(2 * kNodes);
  std::iota(edges.begin() + kNodes, edges.end(), 0);
  put("edge_index", edges, {2, kNodes});
  remove("x");
  remove("y");
  const Dataset data = load();
  EXPECT_EQ(data.graph.degree(0), kNodes);
  EXPECT_THAT(neighbors_of(data, kNodes - 1), ElementsAre(0));
}

TEST_F(Load, NormalizesFeatureRowsInEveryGraph) {
  put_graph("val/");
  const Dataset data = load({.normalize_features = true, .allow_split_overlap = true});
  EXPECT_THAT(data.features.values, ElementsAre(0.25, 0.75, 0, 0, 0.5, 0.5, -0.25, 0.75, 1, 0));
  EXPECT_EQ(data.val_data->features.values, data.features.values);
}

TEST_F(Load, StoresWideAndMostlyEmptyFeaturesSparse) {
  const auto load_with = [&](int64_t width, int64_t every) {
    std::vector<float> x(5 * width);
    for (int64_t i = 0; i < std::ssize(x); i += every) x[i] = static_cast<float>(i + 1);
    put<float>("x", x, {5, width});
    const Dataset data = load();
    for (NodeId node = 0; node < 5; ++node) {
      EXPECT_TRUE(
          std::ranges::equal(row_of(data, node), std::span(x).subspan(node * width, width)));
    }
    return data.features;
  };
  EXPECT_FALSE(load_with(63, 10).sparse());
  EXPECT_FALSE(load_with(64, 9).sparse());
  EXPECT_TRUE(load_with(64, 10).sparse());
  EXPECT_THAT(load_with(64, 50).columns, ElementsAre(0, 50, 36, 22, 8, 58, 44));
  EXPECT_FLOAT_EQ(row_of(load({.normalize_features = true}), 0)[50], 51.0F / 52);
}

TEST_F(Load, DrawsASeededSplitOfTheLabelledNodes) {
  std::vector<int64_t> labels(110, 0);
  std::fill_n(labels.begin(), 10, -1);
  std::fill_n(labels.rbegin(), 30, 1);
  put("y", labels);
  remove("x");
  const Splits splits = load().splits;
  EXPECT_THAT(notices(), HasSubstr("60/20/20"));
  EXPECT_THAT(splits.train, SizeIs(60));
  EXPECT_THAT(splits.val, SizeIs(20));
  EXPECT_THAT(splits.test, SizeIs(20));
  EXPECT_THAT(notices(), Not(HasSubstr("overlap")));
  EXPECT_EQ(load().splits.val, splits.val);
  EXPECT_NE(load({.split_seed = 1}).splits.val, splits.val);
}

TEST_F(Load, TrainsOnTheRestWhenOnlyOtherSplitsAreGiven) {
  put("y", {0, 1, 0, 1, -1});
  put("test_idx", {2});
  const Splits splits = load().splits;
  EXPECT_THAT(splits.train, ElementsAre(0, 1, 3));
  EXPECT_THAT(notices(), AllOf(HasSubstr("no training split"), HasSubstr("no validation nodes")));
  put("val_idx", {0, 1, 3});
  EXPECT_THAT(loading(), Refuses("no labelled node is left"));
}

TEST_F(Load, DropsRepeatsAndUnlabelledNodesFromSplits) {
  put("y", {0, 1, -1, 1, 0});
  put("train_idx", {3, 0, 3, 2});
  EXPECT_THAT(load().splits.train, ElementsAre(0, 3));
  EXPECT_THAT(notices(), AllOf(HasSubstr("repeats from the training split: 1"),
                               HasSubstr("unlabelled nodes from the training split: 1")));
  put("train_idx", {2});
  EXPECT_THAT(loading(), Refuses("no labelled node is left"));
}

TEST_F(Load, CountsAndWarnsOfAClassThatNeverOccursInTraining) {
  put("y", {0, 1, 0, 1, 2});
  put("train_idx", {0, 1});
  EXPECT_EQ(load().labels.num_classes, 3);
  EXPECT_THAT(notices(), AllOf(HasSubstr("warning"), HasSubstr("no training node has class 2")));
  put("y", {0, 1, 0, 0, 1, 1, 1, 1, 1, 1}, {5, 2});
  load();
  EXPECT_THAT(notices(), HasSubstr("no training node has class 0,"));
}

TEST_F(Load, LoadsASourceWithNoLabels) {
  put<float>("y", {NAN, NAN, NAN, NAN, NAN});
  put("train_idx", {0, 1});
  const Dataset data = load();
  EXPECT_THAT(data.labels.values, IsEmpty());
  EXPECT_TRUE(data.splits.empty());
  EXPECT_THAT(notices(), HasSubstr("no labels"));
}

TEST_F(Load, TrainsOnEveryNodeBesideAValidationGraphAndCountsClassesOverAll) {
  put_graph("val/");
  put_graph("test/");
  put("test/y", {0, 3, -1, 1, 0});
  const Dataset data = load({.allow_split_overlap = true});
  EXPECT_THAT(data.splits.train, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(data.test_data->splits.train, ElementsAre(0, 1, 3, 4));
  EXPECT_TRUE(data.val_data->graph.symmetric());
  EXPECT_EQ(data.labels.num_classes, 4);
  EXPECT_EQ(data.val_data->labels.num_classes, 4);
  EXPECT_THAT(notices(), HasSubstr("class 2, 3"));
}

TEST_F(Load, RefusesASeparateGraphThatSharesNoClassWithTraining) {
  put_graph("test/");
  put("test/y", {2, 3, 2, 3, 2});
  EXPECT_THAT(loading(), Refuses("has none of the classes"));
}

TEST_F(Load, HoldsOutValidationNodesBesideATestGraph) {
  put_graph("test/");
  const Splits splits = load({.allow_split_overlap = true}).splits;
  EXPECT_THAT(splits.train, SizeIs(3));
  EXPECT_THAT(splits.val, SizeIs(2)) << "one of each class";
  EXPECT_THAT(splits.test, IsEmpty());
}

TEST_F(Load, PrefersTheSeparateGraphThatTheUserNames) {
  write_bytes(folder() / "val/edge_index.npy", "never read");
  put_graph("other/");
  put("val_idx", {4});
  const std::string other = folder() / "other";
  const Dataset data = load({.val_data = other, .allow_split_overlap = true});
  EXPECT_EQ(data.val_data->name, other);
  EXPECT_THAT(data.splits.val, IsEmpty());
  EXPECT_THAT(notices(), HasSubstr("takes the place of the validation split"));
  remove("other/y");
  EXPECT_THAT(loading({.val_data = other}), Refuses("validation graph", other, "no labels"));
}

TEST(GeneratedNames, TakeANumberOfGraphs) {
  EXPECT_EQ(load_dataset("cluster-20").num_nodes(), generate_cluster({.graphs = 20}).num_nodes());
  EXPECT_EQ(load_dataset("pattern-30").num_nodes(), generate_pattern({.graphs = 30}).num_nodes());
  EXPECT_THAT([] { load_dataset("cluster-0"); }, Refuses("graphs"));
  EXPECT_THAT([] { load_dataset("cluster-few"); }, Refuses("does not exist"));
}

}  // namespace
}  // namespace hindsight::test
