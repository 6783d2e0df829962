#include <hindsight/core/memory.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/layouts/pickle.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

// A copy of the dataset that make_planetoid.py writes.
class Planetoid : public ::testing::Test {
 protected:
  Planetoid() { copy_to(folder_.path()); }

  static void copy_to(const std::filesystem::path& folder) {
    std::filesystem::copy(HINDSIGHT_SOURCE_DIR "/tests/io/layouts/fixtures/planetoid", folder);
  }

  std::filesystem::path file(const std::string& part) const {
    return folder_ / ("ind.tiny." + part);
  }
  Dataset load() const { return load_dataset(folder_.path()); }
  auto loading_with(const std::string& part, const std::string& bytes) const {
    write_bytes(file(part), bytes);
    return [this] { load(); };
  }
  const ScratchFolder& folder() const { return folder_; }

 private:
  ScratchFolder folder_;
};

TEST_F(Planetoid, PlacesTestRowsByTheUnsortedIndexAndLeavesItsGapsEmpty) {
  const Dataset data = load();
  EXPECT_TRUE(data.features.sparse());
  EXPECT_THAT(row_of(data, 0), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(row_of(data, 4), ElementsAre(6, 0, 0, 0));
  EXPECT_THAT(row_of(data, 5), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(row_of(data, 6), ElementsAre(0, 4, 0, 5));
  EXPECT_THAT(data.labels.values, ElementsAre(0, 1, 2, 0, 1, -1, 2));
  EXPECT_THAT(data.splits.train, ElementsAre(0, 1, 2));
  EXPECT_THAT(data.splits.val, ElementsAre(3));
  EXPECT_THAT(data.splits.test, ElementsAre(4, 6));
  EXPECT_THAT(neighbors_of(data, 0), ElementsAre(1, 4, 6));
  EXPECT_THAT(neighbors_of(data, 2), ElementsAre(2, 3));
}

TEST_F(Planetoid, IsFoundUnderRawOrByOneOfItsFiles) {
  const Dataset expected = load();
  const ScratchFolder above;
  copy_to(above / "raw");
  EXPECT_TRUE(same_content(load_dataset(above.path()), expected));
  write_bytes(folder() / "ind.other.graph", "");
  EXPECT_THAT([&] { load(); }, Refuses("2 Planetoid datasets", "ind.other.graph"));
  EXPECT_TRUE(same_content(load_dataset(file("graph")), expected));
}

TEST_F(Planetoid, ReadsTheIndexAsOtherProgramsSaveIt) {
  const Dataset expected = load();
  for (const char* text : {"\xef\xbb\xbf"
                           "6\r\n4",
                           "6\r4\r", "# ids\n\n 6\t\n\"4\"\n\n", "6.000e+00\n4.0\n"}) {
    write_bytes(file("test.index"), text);
    EXPECT_TRUE(same_content(load(), expected)) << text;
  }
}

TEST_F(Planetoid, RefusesAnIndexThatDoesNotFit) {
  EXPECT_THAT(loading_with("test.index", "6\r\n4x\n"), Refuses("test.index", "line 2", "'4x'"));
  EXPECT_THAT(loading_with("test.index", "7\n5\n"), Refuses("line 1", "node 7", "1-based"));
  EXPECT_THAT(loading_with("test.index", "6\n"), Refuses("lists 1 nodes", "2 test rows"));
  EXPECT_THAT(loading_with("test.index", "6\n6\n"), Refuses("node 6 a second row"));
  EXPECT_THAT(loading_with("test.index", "6\n3\n"), Refuses("node 3 a second row"));
}

TEST_F(Planetoid, NamesAFileThatIsMissingOrMisplaced) {
  EXPECT_THAT(loading_with("graph", read_bytes(file("y"))), Refuses("tiny.graph", "dict of lists"));
  EXPECT_THAT(loading_with("ty", read_bytes(file("y"))), Refuses("tiny.tx has 2 rows", "ty has 3"));
  EXPECT_THAT(loading_with("tx", read_bytes(file("y"))), Refuses("tiny.tx", "CSR matrix"));
  std::filesystem::remove(file("allx"));
  EXPECT_THAT([&] { load(); }, Refuses("tiny.allx", "No such file"));
}

TEST_F(Planetoid, RefusesEveryTruncationAndSurvivesEveryMutation) {
  Random random(RandomKey(2));
  for (const char* part : {"allx", "ally", "tx", "ty", "y", "graph"}) {
    const std::string whole = read_bytes(file(part));
    for (size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THAT([&] { Pickle(part, whole.substr(0, size)); }, Refuses(part));
    }
    constexpr int kTrials = 300;
    int refused = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      try {
        loading_with(part, mutated(whole, random))();
      } catch (const InputError&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, kTrials / 2) << part;
    write_bytes(file(part), whole);
  }
}

TEST_F(Planetoid, RefusesOtherClassesAndOpcodesByName) {
  const std::string start = "\x80\x02";
  EXPECT_THAT(loading_with("y", start + "cdatetime\ndate\n)R."), Refuses("class datetime.date"));
  EXPECT_THAT(loading_with("y", start + "\x8c\x04math\x8c\x03tan\x93."), Refuses("class math.tan"));
  EXPECT_THAT(loading_with("y", start + "(idatetime\ndate\n."), Refuses("opcode INST"));
  EXPECT_THAT(loading_with("y", start + "\xff."), Refuses("opcode 0xff"));
  EXPECT_THAT(loading_with("y", "<!DOCTYPE html>"), Refuses("not a pickle", "<!DOCTYPE"));
}

TEST_F(Planetoid, RefusesDeepCyclicAndSelfMultiplyingPickles) {
  const std::string start = "\x80\x02";
  EXPECT_THAT(loading_with("graph", start + ")" + std::string(200'000, '\x85') + "."),
              Refuses("dict of lists"));
  EXPECT_THAT(loading_with("graph", start + "}K\1]q\1h\1as."), Refuses("dict of lists"));
  std::string shared_list = start + "}K\1]q\1";
  for (int i = 0; i < 100; ++i) shared_list += "K\1a";
  for (int i = 0; i < 100; ++i) shared_list += "sK\1h\1";
  EXPECT_THAT(loading_with("graph", shared_list + "s."), Refuses("dict of lists"));
}

TEST_F(Planetoid, IsNotReadBeyondTheBudget) {
  // Reading it would fail in other words.
  write_bytes(file("graph"), std::string(4 << 20, '?'));
  const LoadOptions options{.memory = resident_bytes() + (64 << 20)};
  EXPECT_THAT([&] { load_dataset(file("graph"), options); }, Refuses("too little", "--memory"));
}

TEST_F(Planetoid, RefusesAbsurdShapes) {
  const std::string whole = read_bytes(file("allx"));
  const auto with_shape = [&](const std::string& shape) {
    return loading_with("allx", std::string(whole).replace(whole.find("K\4K\4"), 4, shape));
  };
  const std::string largest = "\x8a\x08" + bytes_of<int64_t>({INT64_MAX});
  EXPECT_THAT(with_shape("K\4" + largest), Refuses("allx claims 9223372036854775807 columns"));
  EXPECT_THAT(with_shape(largest + "K\4"), Refuses("allx is damaged"));
}

// Nodes, undirected pairs, loops, features, classes, unlabelled nodes and the three splits.
std::vector<int64_t> planetoid_counts(const Dataset& data) {
  const int64_t pairs = to_simple(data.graph).num_edges() / 2;
  return {data.num_nodes(),
          pairs,
          data.graph.num_edges() - (2 * pairs),
          data.features.width,
          data.labels.num_classes,
          data.num_nodes() - std::ssize(labeled_nodes(data)),
          std::ssize(data.splits.train),
          std::ssize(data.splits.val),
          std::ssize(data.splits.test)};
}

TEST(RealPlanetoid, CoraHasItsPublishedCounts) {
  const auto path = real_data("planetoid-cora");
  if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is absent";
  EXPECT_THAT(planetoid_counts(load_dataset(path)),
              ElementsAre(2708, 5278, 0, 1433, 7, 0, 140, 500, 1000));
}

TEST(RealPlanetoid, CiteSeerHasItsPublishedCounts) {
  const auto path = real_data("planetoid-citeseer");
  if (!std::filesystem::exists(path)) GTEST_SKIP() << path << " is absent";
  EXPECT_THAT(planetoid_counts(load_dataset(path)),
              ElementsAre(3327, 4552, 124, 3703, 6, 15, 120, 500, 1000));
}

}  // namespace
}  // namespace hindsight::test
