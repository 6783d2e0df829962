#include <cmath>

#include <hindsight/io/generators.h>
#include <hindsight/io/load.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

using NpyFolder = NpyFolderFixture;

TEST_F(NpyFolder, ReadsEdgesInEitherShapeAndAsFloats) {
  const Dataset expected = load({.directed = true});
  EXPECT_THAT(neighbors_of(expected, 1), ElementsAre(0));
  put<double>("edge_index", {0, 1, 1, 2, 2, 3}, {3, 2});
  EXPECT_TRUE(same_content(load({.directed = true}), expected));
}

TEST_F(NpyFolder, TakesTheNodeCountFromFeaturesOrLabelsWhenTheLastNodeIsIsolated) {
  remove("y");
  EXPECT_EQ(load().num_nodes(), 5);
  put_graph("");
  remove("x");
  EXPECT_EQ(load().num_nodes(), 5);
  remove("y");
  EXPECT_EQ(load().num_nodes(), 4);
}

TEST_F(NpyFolder, ReadsAGraphWithNoEdges) {
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{2, 0}, {0, 2}, {0}}) {
    put("edge_index", {}, shape);
    const Dataset data = load();
    EXPECT_EQ(data.num_nodes(), 5);
    EXPECT_EQ(data.graph.num_edges(), 0);
  }
}

TEST_F(NpyFolder, SuggestsOneBasedIdsForAnIdEqualToTheNodeCount) {
  put("val_idx", {5});
  EXPECT_THAT(loading(), Refuses("val_idx.npy", "node 5", "1-based"));
  remove("val_idx");
  put("edge_index", {1, 2, 2, 5}, {2, 2});
  EXPECT_THAT(loading(), Refuses("edge_index.npy", "node 5", "1-based"));
}

TEST_F(NpyFolder, RefusesBadEdges) {
  put("edge_index", {0, -1}, {2, 1});
  EXPECT_THAT(loading(), Refuses("edge_index.npy", "node -1"));
  put("edge_index", {0, (int64_t{1} << 32) + 1}, {2, 1});
  EXPECT_THAT(loading(), Refuses("node 4294967297"));
  remove("x");
  remove("y");
  EXPECT_THAT(loading(), Refuses("node 4294967297", "without gaps"));
  put<float>("edge_index", {3, 1.5}, {2, 1});
  EXPECT_THAT(loading(), Refuses("1.5", "whole numbers"));
  put("edge_index", {0, 1, 2}, {3, 1});
  EXPECT_THAT(loading(), Refuses("(3, 1)", "(2, E)"));
  put("edge_index", {}, {2, 0});
  EXPECT_THAT(loading(), Refuses("no nodes"));
}

TEST_F(NpyFolder, ReadsEdgeWeights) {
  put<double>("edge_weight", {0.5, 2, 3});
  EXPECT_THAT(load({.directed = true}).graph.weights(), ElementsAre(0.5, 2, 3));
  put<float>("edge_weight", {1, NAN, 3});
  EXPECT_THAT(loading(), Refuses("edge_weight.npy", "edge 1", "nan"));
  put<double>("edge_weight", {1, 2});
  EXPECT_THAT(loading(), Refuses("(2,)", "3 edges"));
}

TEST_F(NpyFolder, ReadsAVectorOfFeaturesAsOneColumn) {
  put<int8_t>("x", {1, 2, 3, 4, 5});
  EXPECT_THAT(row_of(load(), 3), ElementsAre(4));
}

TEST_F(NpyFolder, NamesTheNodeAndColumnOfAFeatureThatIsNotFinite) {
  for (const double bad : {std::nan(""), -HUGE_VAL, 1e300}) {
    put<double>("x", {0, 0, 0, 0, 0, 0, 1, bad, 0, 0}, {5, 2});
    EXPECT_THAT(loading({.normalize_features = true}), Refuses("node 3", "column 1"));
  }
}

TEST_F(NpyFolder, RefusesMissingOrMismatchedFiles) {
  put("y", {0, 1, 0, 1});
  EXPECT_THAT(loading(), Refuses("x.npy", "(5, 2)", "y.npy", "(4,)"));
  put<float>("x", {}, {2'000'000'000, 0});
  EXPECT_THAT(loading(), Refuses("x.npy", "empty"));
  remove("edge_index");
  EXPECT_THAT(loading(), Refuses("no edge_index.npy"));
}

TEST_F(NpyFolder, ReadsNanAndNegativeLabelsAsUnlabelled) {
  put<float>("y", {2, NAN, -1, -100, 0}, {5, 1});
  EXPECT_THAT(loading(), Refuses("several labels are negative", "--missing-label"));
  const Labels labels = load({.missing_labels = {"-1", "-100"}}).labels;
  EXPECT_THAT(labels.values, ElementsAre(2, -1, -1, -1, 0));
  EXPECT_EQ(labels.num_classes, 3);
  EXPECT_FALSE(labels.multi_label);
}

TEST_F(NpyFolder, RefusesLabelsThatAreNotClassNumbers) {
  put<float>("y", {0, 1, 0.5, 1, 0});
  EXPECT_THAT(loading(), Refuses("y.npy", "node 2", "0.5"));
  put<float>("y", {0, INFINITY, 0, 1, 0});
  EXPECT_THAT(loading(), Refuses("node 1", "inf"));
  put("y", {0, 1, 0, 2'000'000'000, 0});
  EXPECT_THAT(loading(), Refuses("node 3", "2000000000"));
  put("y", {0, 1, 0, 999'998, 0});
  EXPECT_THAT(loading(), Refuses("node 3", "class 999998", "only 3 classes"));
}

TEST_F(NpyFolder, ReadsAMatrixOfLabelsAsMultiLabel) {
  put<float>("y", {1, 1, 0, 0, NAN, NAN, 0, 1, 1, 0}, {5, 2});
  const Labels labels = load().labels;
  EXPECT_TRUE(labels.multi_label);
  EXPECT_THAT(labels.values, ElementsAre(1, 1, 0, 0, -1, -1, 0, 1, 1, 0));
  EXPECT_THAT(notices(), Not(HasSubstr("one-hot")));
  put("y", {1, 0, 0, 1, 0, 1, 0, 1, 1, 0}, {5, 2});
  load();
  EXPECT_THAT(notices(), HasSubstr("one-hot"));
  put("y", {1, 0, 0, 2, 0, 1, 0, 1, 1, 0}, {5, 2});
  EXPECT_THAT(loading(), Refuses("node 1", "value 2"));
}

TEST_F(NpyFolder, ReadsSplitsAsIdsOrMasks) {
  write_bytes(folder() / "train_idx.npy",
              npy_header({"|b1", {5}}) + bytes_of<uint8_t>({1, 0, 0, 1, 0}));
  put<int8_t>("val_mask", {0, 0, 1, 0, 0});
  put("test_idx", {4, 1}, {1, 2});
  const Splits splits = load().splits;
  EXPECT_THAT(splits.train, ElementsAre(0, 3));
  EXPECT_THAT(splits.val, ElementsAre(2));
  EXPECT_THAT(splits.test, ElementsAre(1, 4));
  put("test_idx", {0, 1, 2, 3}, {2, 2});
  EXPECT_THAT(loading(), Refuses("test_idx.npy", "(2, 2)"));
  remove("test_idx");
  write_bytes(folder() / "train_idx.npy", npy_header({"|b1", {2}}) + "\1\1");
  EXPECT_THAT(loading(), Refuses("mask of 2", "5 nodes"));
}

TEST_F(NpyFolder, ReportsFilesThatItDoesNotUse) {
  put("edge_time", {1, 2, 3});
  put("pos", {1, 2, 3, 4, 5});
  load();
  EXPECT_THAT(notices(), HasSubstr("not used: edge_time.npy, pos.npy"));
}

TEST(SaveNpyFolder, RoundTripsWithSeparateGraphs) {
  const ScratchFolder folder;
  const Dataset data = generate_cluster({.graphs = 20});
  save_npy_folder(data, folder.path());
  EXPECT_THAT(names_in(folder / "val"),
              ElementsAre("edge_index.npy", "train_idx.npy", "x.npy", "y.npy"));
  EXPECT_THAT(read_bytes(folder / "val/edge_index.npy"), HasSubstr("i8'"));
  EXPECT_THAT(read_bytes(folder / "val/x.npy"), HasSubstr("f4'"));
  std::string notices;
  const Dataset loaded = load_dataset(folder.path(), {.reporter = collect_notices(notices)});
  EXPECT_TRUE(same_content(loaded, data));
  EXPECT_TRUE(same_content(*loaded.val_data, *data.val_data));
  EXPECT_TRUE(same_content(*loaded.test_data, *data.test_data));
  EXPECT_THAT(notices, IsEmpty());
}

TEST(SaveNpyFolder, RoundTripsADirectedWeightedGraphWithNothingElse) {
  const ScratchFolder folder;
  const Dataset data{.graph =
                         random_graph(1, {.edges = 20'000, .directed = true, .weighted = true})};
  save_npy_folder(data, folder.path());
  EXPECT_TRUE(same_content(load_dataset(folder.path(), {.directed = true}), data));
}

TEST(SaveNpyFolder, WritesRenumberedNodesUnderTheUsersIds) {
  const ScratchFolder folder;
  save_npy_folder({.graph = Graph({0, 1, 1, 1}, {1}),
                   .features = {2, {7, 8}, {0, 1, 1, 2}, {1, 0}},
                   .labels = {2, true, {1, 1, -1, -1, 0, 1}},
                   .splits = {.train = {0, 2}},
                   .user_ids = {2, 0, 1}},
                  folder.path());
  const Dataset loaded = load_dataset(folder.path(), {.directed = true});
  EXPECT_THAT(neighbors_of(loaded, 2), ElementsAre(0));
  EXPECT_THAT(loaded.features.values, ElementsAre(0, 0, 8, 0, 0, 7));
  EXPECT_THAT(loaded.labels.values, ElementsAre(-1, -1, 0, 1, 1, 1));
  EXPECT_THAT(loaded.splits.train, ElementsAre(1, 2));
}

TEST(SaveNpyFolder, NeverTouchesAFolderThatHoldsFiles) {
  const ScratchFolder folder;
  write_bytes(folder / "out/notes.txt", "mine");
  EXPECT_THAT([&] { save_npy_folder(generate_cluster({.graphs = 1}), folder / "out"); },
              Refuses("/out", "not an empty folder", "another name"));
  EXPECT_THAT(names_in(folder.path()), ElementsAre("out"));
  EXPECT_THAT(names_in(folder / "out"), ElementsAre("notes.txt"));
}

}  // namespace
}  // namespace hindsight::test
