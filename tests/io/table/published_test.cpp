#include <string>
#include <vector>

#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

class Published : public TextFixture {};

// Nodes, distinct pairs, features and classes.
std::vector<int64_t> counts_of(const Dataset& data) {
  return {data.num_nodes(), to_simple(data.graph).num_edges() / 2, data.features.width,
          data.labels.num_classes};
}

// What no renumbering of nodes, features or classes changes.
std::vector<std::vector<int64_t>> node_profiles(const Dataset& data) {
  const auto words = [&](NodeId node) {
    return data.features.offsets[node + 1] - data.features.offsets[node];
  };
  std::vector<std::vector<int64_t>> profiles;
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    std::vector<int64_t>& profile = profiles.emplace_back();
    for (const NodeId other : data.graph.neighbors(node)) {
      const bool alike = data.labels.values[other] == data.labels.values[node];
      profile.push_back((1000 * data.graph.degree(other)) + (2 * words(other)) + (alike ? 1 : 0));
    }
    std::ranges::sort(profile);
    profile.push_back(words(node));
  }
  std::ranges::sort(profiles);
  return profiles;
}

TEST_F(Published, LinqsListsTheCitedPaperFirst) {
  const Files files = {{"x.cites", "old\tnew\nlost\tnew\n"},
                       {"x.content", "new\t0\t1\tAI\nold\t1\t0\tDB\n"}};
  const Dataset data = load(files);
  EXPECT_EQ(edges_of(data), "new>lost new>old");
  EXPECT_EQ(nodes_of(data), "lost[0 0] new[0 1]AI old[1 0]DB");
  EXPECT_EQ(nodes_of(load_dataset(write(files) + "/x.content")), nodes_of(data));
}

TEST_F(Published, LinqsWithoutClassesDoesNotTakeAFeatureForThem) {
  const std::string folder =
      write({{"x.cites", "old\tnew\n"}, {"x.content", "new\t0\t1\t\nold\t1\t0\t\n"}});
  EXPECT_THAT([&] { load_dataset(folder); },
              ::testing::ThrowsMessage<InputError>(::testing::HasSubstr("--label-column 3")));
  EXPECT_EQ(load_dataset(folder, {.read_labels = false}).features.width, 2);
}

TEST_F(Published, GraphsImportWithTheirKnownCounts) {
  if (!std::filesystem::exists(real_data("linqs-cora"))) GTEST_SKIP() << "no real graphs here";
  using Counts = std::vector<int64_t>;
  const auto counts = [&](const std::string& name, const TableOptions& tables = {}) {
    return counts_of(load_dataset(store(open_source(real_data(name), listening(tables)))));
  };
  EXPECT_EQ(counts("linqs-cora"), Counts({2708, 5278, 1433, 7}));
  EXPECT_EQ(counts("planetoid-cora"), Counts({2708, 5278, 1433, 7}));
  EXPECT_EQ(counts("planetoid-citeseer"), Counts({3327, 4552, 3703, 6}));
  EXPECT_EQ(counts("sparse-npz/cora.npz"), Counts({2708, 5278, 1433, 7}));
  EXPECT_EQ(counts("sparse-npz/cora_ml.npz"), Counts({2995, 8158, 2879, 7}));
  EXPECT_EQ(counts("sparse-npz/amazon_photo.npz"), Counts({7650, 119'081, 745, 8}));
  EXPECT_EQ(counts("sparse-npz/coauthor_cs.npz"), Counts({18'333, 81'894, 6805, 15}));
  EXPECT_EQ(counts("heterophilous/minesweeper.npz"), Counts({10'000, 39'402, 7, 2}));
  EXPECT_EQ(counts("heterophilous/chameleon_filtered.npz"), Counts({890, 8854, 2325, 5}));
  EXPECT_EQ(counts("airports-usa"), Counts({1190, 13599, 0, 4}));
  EXPECT_EQ(counts("polblogs/polblogs.mtx"), Counts({1490, 16715, 0, 0}));
  EXPECT_EQ(counts("musae-twitch-ptbr", {.id_column = "new_id", .label_column = "mature"}),
            Counts({1912, 31299, 3169, 2}));
  EXPECT_THAT([&] { counts("musae-twitch-ptbr", {.label_column = "mature"}); },
              Refuses("--id-column"));
}

TEST_F(Published, LinqsCoraIsPlanetoidCora) {
  if (!std::filesystem::exists(real_data("linqs-cora"))) GTEST_SKIP() << "no real graphs here";
  EXPECT_TRUE(node_profiles(load_dataset(real_data("linqs-cora"))) ==
              node_profiles(load_dataset(real_data("planetoid-cora"))));
}

}  // namespace
}  // namespace hindsight::test
