#include <limits>

#include <hindsight/io/load.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

using NpyAttributes = NpyFolderFixture;

TEST_F(NpyAttributes, OfAVectorAreOneColumnAndRunBothWays) {
  put("edge_attr", {7, -8, 1 << 24});
  const Dataset data = load();
  EXPECT_EQ(data.graph.attribute_width(), 1);
  EXPECT_THAT(data.graph.attributes().values, ElementsAre(7, 7, -8, -8, 1 << 24, 1 << 24));
  EXPECT_THAT(notices(), Not(::testing::AnyOf(HasSubstr("not used"), HasSubstr("--directed"))));
}

TEST_F(NpyAttributes, ThatDifferWithinAPairAreAllKeptWithANotice) {
  put("edge_index", {0, 1, 0, 2, 1, 0, 1, 3}, {2, 4});
  put("edge_attr", {5, 6, 5, 9});
  EXPECT_THAT(load().graph.attributes().values, ElementsAre(5, 6, 5, 6, 9, 9));
  EXPECT_THAT(notices(), HasSubstr("both ways: 1; give --directed"));
  EXPECT_THAT(notices(), HasSubstr("repeat another or its reverse: 1"));
  EXPECT_THAT(load({.directed = true}).graph.attributes().values, ElementsAre(6, 5, 5, 9));
}

TEST_F(NpyAttributes, AreRefusedUnlessFloatsHoldThemAndEachEdgeHasARow) {
  put("edge_attr", {1, (1 << 24) + 1, 3});
  EXPECT_THAT(loading(), Refuses("edge_attr.npy", "edge 1, from node 1 to node 2", "16777217"));
  put<double>("edge_attr", {1, 2, 3, 4, 5, 1e300}, {3, 2});
  EXPECT_THAT(loading(), Refuses("edge 2", "column 1", "finite"));
  put<float>("edge_attr", {std::numeric_limits<float>::quiet_NaN(), 2, 3});
  EXPECT_THAT(loading(), Refuses("edge 0", "finite"));
  put("edge_attr", {1, 2, 3}, {1, 3});
  EXPECT_THAT(loading(), Refuses("(1, 3)", "3 edges"));
  put("edge_index", {}, {2, 0});
  put("edge_attr", {}, {0, int64_t{1} << 60});
  EXPECT_THAT(loading(), Refuses("edge_attr.npy", "columns"));
}

TEST_F(NpyAttributes, IdsKeepAllTheirBitsAndNegativeOnesAreMissing) {
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  put("x_ids", {kLargest, kLargest - 1, 0, -1, -9});
  EXPECT_THAT(load().id_features.values, ElementsAre(kLargest, kLargest - 1, 0, -1, -1));
  remove("x");
  remove("y");
  EXPECT_EQ(load().num_nodes(), 5);
}

TEST_F(NpyAttributes, IdsAreRefusedUnlessTheyAreIntegersWithARowPerNode) {
  put<double>("x_ids", {1, 2, 3, 4, 5});
  EXPECT_THAT(loading(), Refuses("x_ids.npy", "int64"));
  put("x_ids", {1, 2, 3});
  EXPECT_THAT(loading(), Refuses("x_ids.npy", "5 nodes"));
  write_bytes(folder() / "x_ids.npy",
              npy_header({"<u8", {5}}) + bytes_of<int64_t>({0, 1, -1, 2, 3}));
  EXPECT_THAT(loading(), Refuses("18446744073709551615", "row 2", "2^63"));
}

TEST_F(NpyAttributes, AndIdsMustBeAsWideInSeparateGraphsAndAreSavedWithThem) {
  put_graph("val/");
  put("edge_attr", {1, 2, 3, 4, 5, 6}, {3, 2});
  EXPECT_THAT(loading(), Refuses("validation graph", "0 edge attribute columns", "has 2"));
  put("val/edge_attr", {6, 5, 4, 3, 2, 1}, {3, 2});
  put("val/x_ids", {1, 2, 3, 4, 5});
  EXPECT_THAT(loading(), Refuses("validation graph", "1 id feature columns", "has 0"));
  put("x_ids", {5, 4, 3, 2, 1});
  const Dataset data = load();
  save_npy_folder(data, folder() / "copy");
  const Dataset copy = load_dataset(folder() / "copy");
  EXPECT_TRUE(same_content(copy, data));
  EXPECT_TRUE(same_content(*copy.val_data, *data.val_data));
  EXPECT_THAT(copy.val_data->id_features.values, ElementsAre(1, 2, 3, 4, 5));
}

TEST(ValidateAttributes, NamesTheEdgeOrNodeByTheUsersIds) {
  const Dataset edges{
      .graph = Graph({0, 0, 1}, {0}, {}, {2, {1, std::numeric_limits<float>::infinity()}}),
      .user_ids = {1, 0}};
  EXPECT_THAT([&] { validate(edges); }, Refuses("from node 1 to node 0", "attribute column 1"));
  Dataset nodes{.graph = Graph({0, 0, 1}, {0}), .id_features = {1, {-2, 4}}, .user_ids = {1, 0}};
  EXPECT_THAT([&] { validate(nodes); }, Refuses("node 1", "-2"));
  nodes.id_features = {2, {1, 2}};
  EXPECT_THAT([&] { validate(nodes); }, Refuses("2 id feature values for 2 nodes with 2 each"));
}

using LoadProgress = NpyFolderFixture;

TEST_F(LoadProgress, IsReportedAndMayStopTheRead) {
  for (const std::string_view stop : {"reading labels", "reading edges", "reading features"}) {
    const Reporter reporter{.on_progress = [stop](std::string_view task, int64_t, int64_t) {
      if (task == stop) throw Error("stopped");
    }};
    EXPECT_THAT([&] { load_dataset(folder().path(), {.reporter = reporter}); },
                Refuses<Error>("stopped"));
  }
}

}  // namespace
}  // namespace hindsight::test
