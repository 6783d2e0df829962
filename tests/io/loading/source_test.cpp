#include <cmath>
#include <set>
#include <sstream>

#include <hindsight/core/memory.h>
#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;

using Sources = StoredFixture;

std::multiset<std::string> lines_of(const std::string& text) {
  std::multiset<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.insert(line);
  return lines;
}

TEST_F(Sources, GiveTheNoticesThatLoadingGivesAndHoldNothing) {
  const std::string raw = save(sample(1));
  write_bytes(raw + "/other.npy", "");
  std::string loading;
  std::string importing;
  load_dataset(raw, {.reporter = collect_notices(loading)});
  ImportOptions options = shuffling();
  options.reporter = collect_notices(importing);
  const GraphSource source = open_source(raw, {.reporter = options.reporter});
  store(source, options);
  EXPECT_THAT(lines_of(loading), ::testing::SizeIs(6));
  EXPECT_EQ(lines_of(importing), lines_of(loading));
  EXPECT_EQ(source.held_bytes, 0);
}

TEST_F(Sources, HoldAPlanetoidDataset) {
  const std::string raw = HINDSIGHT_SOURCE_DIR "/tests/io/layouts/fixtures/planetoid";
  const LoadOptions options{.normalize_features = true};
  const GraphSource source = open_source(raw, options);
  EXPECT_GT(source.held_bytes, 0);
  EXPECT_EQ(open_source(raw + "/ind.tiny.graph", options).origin, source.origin);
  EXPECT_TRUE(same_content(load_dataset(store(source)), load_dataset(raw, options)));
}

TEST_F(Sources, NameTheNodeAndColumnOfAFeatureThatIsNotFinite) {
  const std::string raw = save(sample(1));
  std::vector<float> x(300 * 64);
  x[(280 * 64) + 3] = NAN;
  write_bytes(raw + "/x.npy", npy_header({"<f4", {300, 64}}) + bytes_of(x));
  EXPECT_THAT([&] { store(open_source(raw, {.normalize_features = true})); },
              Refuses(raw, "node 280", "nan", "column 3"));
}

TEST_F(Sources, TellWhereTheyComeFromAndWhenTheyChange) {
  const std::string raw = save(sample(1));
  const GraphSource source = open_source(raw);
  const GraphSource again = open_source(raw + "/.", {.split_seed = 5});
  EXPECT_EQ(std::tie(again.origin, again.stamp), std::tie(source.origin, source.stamp));
  EXPECT_NE(open_source(raw, {.directed = true}).origin, source.origin);
  EXPECT_NE(open_source(raw, {.normalize_features = true}).origin, source.origin);

  ImportOptions options = shuffling();
  options.order = [&](const UnorderedGraph&) {
    const auto written = fs::last_write_time(raw + "/x.npy");
    fs::rename(save(sample(2)) + "/x.npy", raw + "/x.npy");
    fs::last_write_time(raw + "/x.npy", written);
    return shuffled_order(300, 1);
  };
  EXPECT_THAT([&] { store(source, options); }, Refuses("x.npy changed while"));
  EXPECT_NE(open_source(raw).stamp, source.stamp);
}

TEST_F(Sources, KeepTheWaysThatTheyWereImportedWith) {
  const std::string raw = save(sample(1));
  const std::string plain = store(open_source(raw));
  EXPECT_EQ(open_source(plain).stored, plain);
  EXPECT_THAT([&] { open_source(plain, {.directed = true}); }, Refuses("made undirected"));

  const LoadOptions scaling{.normalize_features = true};
  const GraphSource scaled = open_source(plain, scaling);
  EXPECT_TRUE(scaled.stored.empty());
  EXPECT_TRUE(bytes_in(store(scaled)) == bytes_in(store(open_source(raw, scaling))));
  EXPECT_TRUE(same_content(load_dataset(plain, scaling), load_dataset(raw, scaling)));

  const LoadOptions both{.directed = true, .normalize_features = true};
  const std::string special = store(open_source(raw, both));
  const GraphSource source = open_source(special);
  EXPECT_TRUE(source.directed && source.normalized && !source.stored.empty());
  const Dataset beside = *load_dataset(special, {.val_data = raw}).val_data;
  EXPECT_EQ(beside.features.values, load_dataset(raw, both).features.values);
  EXPECT_FALSE(beside.graph.symmetric());
  EXPECT_THAT([&] { open_source(raw, {.val_data = special}); }, Refuses(special, "normalised"));
}

TEST_F(Sources, DrawAStoredSplitAgainOnlyIfItWasDrawn) {
  Dataset data = sample(1);
  const std::string raw = save(data);
  const std::string drawn = store(open_source(raw, {.split_seed = 4}));
  EXPECT_EQ(open_source(drawn).split_seed, 4);
  EXPECT_TRUE(same_content(load_dataset(drawn), load_dataset(raw, {.split_seed = 4})));
  for (const LoadOptions& options :
       {LoadOptions{.split_seed = 9}, LoadOptions{.val_data = raw, .allow_split_overlap = true},
        LoadOptions{.split_seed = 4, .test_data = raw, .allow_split_overlap = true}}) {
    EXPECT_TRUE(same_content(load_dataset(drawn, options), load_dataset(raw, options)));
  }
  data.splits = {.train = {0, 1, 2}, .val = {4}};
  const GraphSource given = open_source(store(open_source(save(data))), {.split_seed = 9});
  EXPECT_EQ(given.splits.train, data.splits.train);
  EXPECT_FALSE(given.split_seed);
}

TEST_F(Sources, RefuseStoredIdsThatWouldBreakTheBudget) {
  Dataset data = sample(1);
  const size_t each = (size_t{32} << 20U) / data.num_nodes();
  std::string names;
  for (NodeId node = 0; node < data.num_nodes(); ++node)
    names += fmt::format("n{:09}{}{}", node, std::string(each, 'x'), '\0');
  data.node_names = std::make_shared<const NodeNames>(std::move(names));
  const std::string stored = store(as_source(std::move(data)));
  const auto open_with_room = [&](int64_t mib) {
    return open_source(stored, {.memory = resident_bytes() + (mib << 20)});
  };
  EXPECT_THAT([&] { open_with_room(16); }, Refuses("too little for the ids"));
  EXPECT_TRUE(open_with_room(64).node_names);
}

TEST_F(Sources, BringTheirSeparateGraphsThroughAnImport) {
  Dataset data = sample(1);
  data.val_data = std::make_shared<Dataset>(sample(2));
  data.test_data = std::make_shared<Dataset>(sample(3));
  const std::string raw = save(data);
  const GraphSource source = open_source(raw);
  EXPECT_NE(source.val_data->origin, source.test_data->origin);
  const Dataset expected = load_dataset(raw);
  for (const std::string& path : {store(source), store(as_source(expected))}) {
    const Dataset stored = load_dataset(path);
    EXPECT_TRUE(same_content(stored, expected));
    EXPECT_TRUE(same_content(*stored.val_data, *expected.val_data));
    EXPECT_TRUE(same_content(*stored.test_data, *expected.test_data));
  }
}

}  // namespace
}  // namespace hindsight::test
