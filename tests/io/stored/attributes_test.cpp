#include <limits>

#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {
namespace {

using StoredAttributes = StoredFixture;

TEST_F(StoredAttributes, AreThoseOfTheUsersEdgesOnDiskAtTheLeastBudget) {
  const Dataset data =
      sample(1, {.graph = {.nodes = 90, .edges = 8000, .weighted = true}, .attributes = 3});
  for (const bool directed : {false, true}) {
    const GraphSource source = open_source(save(data), {.directed = directed});
    ImportOptions options = shuffling();
    options.memory = import_needs(source, count_stored_edges(source), options).least_memory;
    const StoredDataset stored(store(source, options), disk());
    const std::vector<AttributedEdge> listed = attributed_edges(data.graph);
    const std::vector<AttributedEdge> on_disk = attributed_edges(*stored.topology());
    EXPECT_TRUE(std::ranges::is_sorted(on_disk));
    EXPECT_TRUE(under_ids(on_disk, stored.user_ids()) ==
                (directed ? listed : both_ways_once(listed)));
  }
}

TEST_F(StoredAttributes, AreNotReadWithTheEdges) {
  const std::filesystem::path path = store(as_source(sample(2, {.attributes = 2})));
  std::string bytes = read_bytes(path / kEdgeAttributesFile);
  bytes[0] ^= 1;
  write_bytes(path / kEdgeAttributesFile, bytes);
  const auto topology = StoredDataset(path, disk()).topology();
  EXPECT_EQ(topology->incoming({0, 300}).sources.size(), 1200);
  EXPECT_THAT([&] { topology->incoming_attributes({0, 300}); }, Refuses("edge_attributes.blocks"));
}

TEST_F(StoredAttributes, AreCountedInBothDirectionsWhereThoseDiffer) {
  const auto counted = [&](float back) {
    return count_stored_edges(
        open_source(save({.graph = Graph({0, 1, 2}, {1, 0}, {}, {1, {3, back}})})));
  };
  EXPECT_EQ(counted(3), 2);
  EXPECT_EQ(counted(4), 4);
}

TEST_F(StoredAttributes, GetTheSameNoticesAsInRam) {
  const std::string raw = save(sample(3, {.graph = {.nodes = 20, .edges = 600}, .attributes = 2}));
  std::string loading;
  load_dataset(raw, {.reporter = collect_notices(loading)});
  std::string importing;
  ImportOptions options = shuffling();
  options.reporter = collect_notices(importing);
  store(open_source(raw, {.reporter = options.reporter}), options);
  EXPECT_THAT(loading, ::testing::HasSubstr("--directed"));
  EXPECT_EQ(importing, loading);
}

TEST_F(StoredAttributes, MustBeFiniteAndAsWideAsDeclared) {
  GraphSource source = as_source({.graph = Graph({0, 0, 1}, {0}, {}, {2, {1, 2}})});
  source.attribute_width = 3;
  EXPECT_THAT([&] { store(source, {}); }, Refuses("2 attribute values for 1 edges with 3 each"));
  source.edges = [](const TakeEdges& take) {
    take({std::vector{0},
          std::vector{1},
          {},
          std::vector{1.F, 2.F, std::numeric_limits<float>::infinity()}});
  };
  EXPECT_THAT([&] { store(source, {}); }, Refuses("from node 0 to node 1", "column 2", "finite"));
}

TEST_F(StoredAttributes, AndIdFeaturesChangeTheStampAndTheChecksum) {
  const std::filesystem::path raw = save(sample(4, {.attributes = 1, .ids = 1}));
  const auto identity = [&] {
    const GraphSource source = open_source(raw);
    return std::pair(source.stamp, StoredDataset(store(source), disk()).facts().checksum);
  };
  for (const std::string file : {"edge_attr.npy", "x_ids.npy"}) {
    const auto before = identity();
    EXPECT_EQ(identity(), before);
    std::string bytes = read_bytes(raw / file);
    bytes.back() = '\x41';
    write_bytes(raw / "changed", bytes);
    std::filesystem::rename(raw / "changed", raw / file);
    const auto after = identity();
    EXPECT_NE(after.first, before.first);
    EXPECT_NE(after.second, before.second);
  }
}

}  // namespace
}  // namespace hindsight::test
