#include <set>

#include <hindsight/tests/io/layouts/layout_support.h>

namespace hindsight::test {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

void zip_folder(const fs::path& folder, const fs::path& zip, int32_t method) {
  Members members;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (!fs::is_regular_file(file)) continue;
    members[file.lexically_relative(folder.parent_path())] = read_bytes(file);
  }
  write_zip(zip, members, method);
}

template <typename... Words>
void expect_refusal_of(const std::string& fixture, const std::string& file,
                       const std::string& content, const Words&... words) {
  const FixtureCopy copy(fixture);
  write_bytes(copy.at(file), file.ends_with(".gz") ? gzipped(content) : content);
  EXPECT_THAT(load_of(copy.path()), Refuses(words...)) << file;
}

TEST(Layouts, EachHoldsTheSameGraph) {
  for (const std::string name : {"reddit", "graphsaint", "ogb_csv", "ogb_binary"}) {
    Dataset expected = six_nodes();
    if (name.starts_with("ogb")) expected.labels.values.back() = Labels::kUnlabeled;
    EXPECT_TRUE(same_content(load_both_ways(layout_fixture(name)), expected)) << name;
  }
}

TEST(Layouts, AreFoundZippedAndFromTheFolderAbove) {
  for (const char* name : {"reddit", "graphsaint", "ogb_csv", "ogb_binary", "ppi", "cluster"}) {
    SCOPED_TRACE(name);
    const FixtureCopy copy(name);
    const Dataset expected = load_both_ways(copy.path());
    EXPECT_TRUE(same_content(load_both_ways(copy.above()), expected));
    for (const int32_t method : {ZIP_CM_STORE, ZIP_CM_DEFLATE}) {
      zip_folder(copy.path(), copy.above() / "a.zip", method);
      EXPECT_TRUE(same_content(load_both_ways(copy.above() / "a.zip"), expected));
    }
    EXPECT_TRUE(load_dataset(copy.path(), {.read_labels = false}).labels.values.empty());
    EXPECT_THAT(load_of(copy.path(), {.split = 1}), Refuses("no split 1"));
  }
}

TEST(Layouts, StampWhatTheirEdgesAndFeaturesComeFrom) {
  for (const auto& [name, file] :
       std::vector<std::pair<std::string, std::string>>{{"stored.npz", ""},
                                                        {"reddit", "reddit_data.npz"},
                                                        {"reddit", "reddit_graph.npz"},
                                                        {"graphsaint", "adj_full.npz"},
                                                        {"graphsaint", "feats.npy"},
                                                        {"ogb_csv", "raw/edge.csv.gz"},
                                                        {"ogb_csv", "raw/node-feat.csv.gz"},
                                                        {"ogb_binary", "raw/data.npz"},
                                                        {"ppi", "train_graph.json"},
                                                        {"ppi", "train_feats.npy"},
                                                        {"cluster", "CLUSTER_v2.pt"},
                                                        {"cluster/CLUSTER_v2.pt", ""}}) {
    SCOPED_TRACE(fs::path(name) / file);
    const FixtureCopy copy(name);
    const GraphSource before = open_source(copy.path());
    EXPECT_EQ(open_source(copy.path()).stamp, before.stamp);
    fs::last_write_time(copy.at(file), fs::last_write_time(copy.at(file)) - std::chrono::hours(1));
    const GraphSource after = open_source(copy.path());
    EXPECT_EQ(after.origin, before.origin);
    EXPECT_NE(after.stamp, before.stamp);
    EXPECT_THAT([&] { before.edges([](const EdgeChunk&) {}); }, Refuses("changed"));
    if (!after.val_data) continue;
    EXPECT_EQ(std::set({after.origin, after.val_data->origin, after.test_data->origin}).size(), 3);
  }
}

TEST(Layouts, NameTheKeysOfAPtFileThatGoUnused) {
  const FixtureCopy copy("attributed");
  const ZipArchive archive(layout_fixture("attributed/graphs.pt"));
  std::string pickle = archive.open(*archive.find("graphs/data.pkl"))->read_all(1 << 20);
  pickle.replace(pickle.find("edge_attr"), 9, "edge_cost");
  copy.replace_member("graphs.pt", "graphs/data.pkl", pickle);
  std::string notices;
  load_dataset(copy.at("graphs.pt"), {.reporter = collect_notices(notices)});
  EXPECT_THAT(notices, ::testing::HasSubstr("not used: edge_cost"));
}

TEST(Ogb, SeveralLabelsAreScoredByRocAuc) {
  const FixtureCopy copy("ogb_csv");
  EXPECT_FALSE(load_dataset(copy.path()).labels.ranked);
  write_bytes(copy.at("raw/node-label.csv.gz"), gzipped("1,1\n0,1\n0,0\n1,0\n1,1\n0,1\n"));
  EXPECT_TRUE(load_dataset(copy.path()).labels.ranked);
}

TEST(Ogb, RefusesTablesThatBelieTheirCounts) {
  const auto expect = [](const std::string& stem, const std::string& text, const auto&... words) {
    expect_refusal_of("ogb_csv", stem + ".csv.gz", text, words...);
  };
  expect("raw/num-edge-list", "6\n", "edge.csv.gz has 5 rows", "declares 6");
  expect("raw/num-edge-list", "4\n", "edge.csv.gz, line 5", "only 4 rows");
  expect("raw/num-node-list", "2000000000\n", "node-feat.csv.gz cannot have");
  expect("raw/num-node-list", "9000000\n", "node-feat.csv.gz cannot have");
  expect("raw/num-node-list", "3\n3\n", "2 graphs");
  expect("raw/num-node-list", "-6\n", "no count");
  expect("raw/node-label", "0\n1\n", "node-label.csv.gz", "6 nodes");
  expect("raw/edge", "0,1\n1,2\n2,x\n3,0\n4,3\n", "line 3", "'x'");
  expect("raw/edge", "0,1\n1,2,3\n2,2\n3,0\n4,3\n", "line 2", "2 numbers");
  expect("raw/edge", "0,1\n1,2\n2,6\n3,0\n4,3\n", "edge.csv.gz", "node 6", "1-based");
  expect("raw/node-feat", "1,1\n1,\n1,1\n1,1\n1,1\n1,1\n", "node 1", "column 1");
  expect("split/time/test", "6\n", "test.csv.gz", "node 6");

  const FixtureCopy copy("ogb_binary");
  copy.replace_member("raw/data.npz", "num_edges_list.npy", npy_of({4}));
  EXPECT_THAT(load_of(copy.path()), Refuses("data.npz has 5 edges", "declares 4"));
}

TEST(Ogb, NumbersSeveralSplitsByName) {
  const FixtureCopy copy("ogb_csv");
  fs::copy(copy.at("split/time"), copy.at("split/year"));
  write_bytes(copy.at("split/year/train.csv.gz"), gzipped("1\n"));
  EXPECT_THAT(load_dataset(copy.path()).splits.train, ElementsAre(0, 1, 2));
  EXPECT_THAT(load_dataset(copy.path(), {.split = 1}).splits.train, ElementsAre(1));
}

TEST(Reddit, NamesWhatIsMissingOrWrong) {
  const FixtureCopy copy("reddit");
  copy.replace_member("reddit_data.npz", "node_types.npy", npy_of({1, 1, 4, 2, 3, 0}));
  EXPECT_THAT(load_of(copy.path()), Refuses("node_types.npy", "node 2 the type 4"));
  copy.replace_member("reddit_graph.npz", "col.npy", npy_of({1}));
  EXPECT_THAT(load_of(copy.at("reddit_data.npz")), Refuses("col.npy", "(5,)"));
  fs::remove(copy.at("reddit_graph.npz"));
  EXPECT_THAT(load_of(copy.path()), Refuses("reddit_graph.npz", "No such file"));
}

TEST(GraphSaint, ReadsListsOfLabelsAndMatricesByColumn) {
  const FixtureCopy copy("graphsaint");
  write_bytes(copy.at("adj_full.npz"), read_bytes(layout_fixture("adj_by_column.npz")));
  write_bytes(copy.at("class_map.json"),
              R"({"5": [0, 1], "1": [1, 1], "2": [0, 0], "3": [1, 0], "4": [0, 1], "0": [1, 0]})");
  const Dataset data = load_both_ways(copy.path());
  EXPECT_TRUE(std::ranges::equal(data.graph.sources(), six_nodes().graph.sources()));
  EXPECT_TRUE(data.labels.multi_label);
  EXPECT_THAT(data.labels.values, ElementsAre(1, 0, 1, 1, 0, 0, 1, 0, 0, 1, 0, 1));
}

TEST(GraphSaint, RefusesBadJson) {
  const auto expect = [](const std::string& file, const std::string& text, const char* words) {
    expect_refusal_of("graphsaint", file, text, file, words);
  };
  expect("class_map.json", "{\n\"0\": 1,", "line 2");
  expect("class_map.json", R"({"0": 1})", "lacks node 1");
  expect("class_map.json", R"({"0": 1, "0": 2})", "node 0 twice");
  expect("class_map.json", R"({"6": 1})", "1-based");
  expect("class_map.json", R"({"0": 0.5})", "label 0.5");
  expect("class_map.json", R"({"0": [1, 0], "1": [1]})", "node 1 does not");
  expect("class_map.json", "[0, 1]", "must map");
  expect("role.json", R"({"train": [0]})", "tr, va and te");
  expect("role.json", std::string(100'000, '['), "nested");
}

TEST(Ppi, BringsSeparateMultiLabelGraphs) {
  const Dataset data = load_both_ways(layout_fixture("ppi"));
  EXPECT_THAT(data.graph.sources(), ElementsAre(3, 0, 1, 4));
  EXPECT_TRUE(data.labels.multi_label);
  EXPECT_THAT(data.labels.values, ElementsAre(1, 1, 0, 1, 0, 0, 1, 0, 1, 1, 0, 1));
  EXPECT_EQ(data.splits.train.size(), 6);
  ASSERT_TRUE(data.val_data && data.test_data);
  EXPECT_THAT(row_of(*data.val_data, 0), ElementsAre(2, 0, 1));
  EXPECT_THAT(row_of(*data.test_data, 0), ElementsAre(3, 0, 1.5));
}

TEST(Ppi, ReadsMoreLinksThanOnePieceHolds) {
  const FixtureCopy copy("ppi");
  std::string json = R"({"edges": [)";
  for (int link = 0; link < 70'000; ++link) json += R"({"target": 1, "source": 0},)";
  write_bytes(copy.at("train_graph.json"), json + R"({"source": 4, "key": 0, "target": 5}]})");
  const Dataset data = load_dataset(copy.path(), {.directed = true});
  EXPECT_EQ(data.graph.neighbors(1).size(), 70'000);
  EXPECT_THAT(neighbors_of(data, 5), ElementsAre(4));
}

TEST(Ppi, RefusesBadLinks) {
  const std::string file = "valid_graph.json";
  expect_refusal_of("ppi", file, R"({"links": [{"source": 0}, {"target": 1}]})", file, "link 0");
  expect_refusal_of("ppi", file, R"({"links": [[0, 1]]})", file, "link 0");
  expect_refusal_of("ppi", file, R"({"links": [{"source": 0, "target": 6}]})", file, "node 6");
  expect_refusal_of("ppi", file, R"({"nodes": []})", file, "no edges");
}

TEST(TorchGraphs, JoinsWholeTensorsAndSlices) {
  const Dataset data = load_both_ways(layout_fixture("cluster/CLUSTER_v2.pt"));
  const Dataset one = six_nodes();
  EXPECT_THAT(data.graph.sources(), ElementsAre(3, 0, 1, 2, 4, 9, 6, 7, 8, 10));
  EXPECT_THAT(data.labels.values, ElementsAre(0, 1, 2, 1, 0, 2, 0, 1, 2, 1, 0, 2));
  ASSERT_TRUE(data.val_data && data.test_data);
  EXPECT_EQ(data.val_data->features.values, one.features.values);
  for (NodeId node = 0; node < 6; ++node) {
    std::vector<float> row = row_of(one, node);
    EXPECT_EQ(row_of(data, node), row);
    for (float& value : row) value *= 2;
    EXPECT_EQ(row_of(data, 6 + node), row);
    EXPECT_EQ(row_of(*data.test_data, node), row);
  }
}

TEST(TorchGraphs, RefusesOtherContentByName) {
  EXPECT_THAT(load_of(layout_fixture("other_class.pt")), Refuses("class datetime.date"));
  EXPECT_THAT(load_of(layout_fixture("old.pt")), Refuses("before 1.6"));
  EXPECT_THAT(load_of(layout_fixture("graph_labels.pt")), Refuses("y of train graph 0", "6 nodes"));

  const FixtureCopy copy("cluster");
  copy.replace_member("CLUSTER_v2.pt", "CLUSTER_v2/data/0", std::string(68, '\0'));
  EXPECT_THAT(load_of(copy.path()), Refuses("CLUSTER_v2.pt", "larger than its storage"));
  copy.replace_member("CLUSTER_v2.pt", "CLUSTER_v2/data.pkl", "\x80\x02}.");
  EXPECT_THAT(load_of(copy.path()), Refuses("lists of dicts"));
  fs::copy(copy.at("CLUSTER_v2.pt"), copy.at("PATTERN_v2.pt"));
  EXPECT_THAT(load_of(copy.path()), Refuses("both", "name one"));
}

}  // namespace
}  // namespace hindsight::test
