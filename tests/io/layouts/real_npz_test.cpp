#include <hindsight/tests/io/layouts/layout_support.h>

namespace hindsight::test {
namespace {

struct PublishedCounts {
  std::string file;
  std::vector<int64_t> counts;  // Nodes, undirected pairs, features and classes.
  bool sparse = true;
};

TEST(RealNpz, EverySetHasItsPublishedCounts) {
  for (const auto& [file, counts, sparse] : std::vector<PublishedCounts>{
           {"sparse-npz/cora.npz", {2708, 5278, 1433, 7}},
           {"sparse-npz/cora_ml.npz", {2995, 8158, 2879, 7}},
           {"sparse-npz/amazon_photo.npz", {7650, 119'081, 745, 8}, false},  // 35% non-zero.
           {"sparse-npz/coauthor_cs.npz", {18'333, 81'894, 6805, 15}},
           {"heterophilous/minesweeper.npz", {10'000, 39'402, 7, 2}, false},
           {"heterophilous/chameleon_filtered.npz", {890, 8854, 2325, 5}}}) {
    if (!std::filesystem::exists(real_data(file))) GTEST_SKIP() << real_data(file) << " is absent";
    const Dataset data = load_dataset(real_data(file));
    EXPECT_THAT(counts, ::testing::ElementsAre(data.num_nodes(), data.graph.num_edges() / 2,
                                               data.features.width, data.labels.num_classes))
        << file;
    EXPECT_EQ(data.features.sparse(), sparse) << file;
    if (data.num_nodes() < 3000) expect_streams_give(open_source(real_data(file)), data);
  }
}

// A colour for each node that no renumbering of nodes, feature columns or classes changes.
std::vector<uint64_t> refined_colours(const Dataset& data) {
  const auto mix = [](uint64_t value) { return Random(RandomKey(value)).bits(); };
  const Features& x = data.features;
  std::vector<uint64_t> class_sizes(data.labels.num_classes);
  for (const int32_t label : data.labels.values) ++class_sizes[label];
  std::vector<uint64_t> colours;
  colours.reserve(data.num_nodes());
  for (const int32_t label : data.labels.values) colours.push_back(class_sizes[label]);
  for (int round = 0; round < 3; ++round) {
    std::vector<uint64_t> words(x.width);
    for (NodeId node = 0; node < data.num_nodes(); ++node) {
      for (EdgeId at = x.offsets[node]; at < x.offsets[node + 1]; ++at) {
        words[x.columns[at]] += mix(colours[node] + std::bit_cast<uint32_t>(x.values[at]));
      }
    }
    std::vector<uint64_t> next = colours;
    for (NodeId node = 0; node < data.num_nodes(); ++node) {
      for (const NodeId other : data.graph.neighbors(node)) next[node] += mix(colours[other]);
      for (EdgeId at = x.offsets[node]; at < x.offsets[node + 1]; ++at) {
        next[node] += mix(words[x.columns[at]]);
      }
    }
    colours = next;
  }
  std::ranges::sort(colours);
  return colours;
}

TEST(RealNpz, CoraIsPlanetoidsUpToRenumbering) {
  const auto npz = real_data("sparse-npz/cora.npz");
  if (!std::filesystem::exists(npz)) GTEST_SKIP() << npz << " is absent";
  std::vector<uint64_t> colours = refined_colours(load_dataset(npz));
  EXPECT_TRUE(colours == refined_colours(load_dataset(real_data("planetoid-cora"))));
  EXPECT_LT(std::ranges::unique(colours).size(), 20) << "the colours must tell nodes apart";
}

}  // namespace
}  // namespace hindsight::test
