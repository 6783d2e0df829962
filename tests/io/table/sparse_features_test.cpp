#include <string>

#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

class SparseText : public TextFixture {
 protected:
  static Files json(const std::string& text) {
    return {{"edges.csv", "1,2\n2,3\n"}, {"features.json", text}};
  }
  static Files triples(const std::string& text) {
    return {{"edges.csv", "1,2\n2,3\n"}, {"features.csv", text}};
  }
};

TEST_F(SparseText, IsJsonOrTriples) {
  for (const Files& files :
       {json(R"({"3": [2, 0, 2], "1": [], "4": [1]})"),
        triples("node_id,feature_id,value\n3,2,1\n4,1,1\n1,0,0\n3,0,1\n3,2,1\n"),
        triples("3 2 1\n4 1 1\n3 0 1\n")}) {
    const Dataset data = load(files);
    EXPECT_EQ(nodes_of(data), "1[0 0 0] 2[0 0 0] 3[1 0 1] 4[0 1 0]");
    EXPECT_EQ(data.features.columns.size(), 3);
  }
}

TEST_F(SparseText, StaysSparseThroughAnImport) {
  constexpr NodeId kNodes = 40000;
  std::string text = R"({"0": [])";
  for (NodeId node = 1; node < kNodes; ++node) text += fmt::format(R"(,"{0}":[{0}00, 7])", node);
  const Dataset data = load_dataset(store(open_source(write(json(text + "}")), listening())));
  EXPECT_EQ(data.features.width, (100 * (kNodes - 1)) + 1);
  EXPECT_EQ(data.features.offsets.back(), 2 * (kNodes - 1));
  EXPECT_EQ(data.features.columns[data.features.offsets[30000] + 1], 3000000);
}

TEST_F(SparseText, BecomesDenseWhenOverAQuarterFull) {
  // The first half of the nodes is empty, so that one sparse piece makes several dense ones.
  constexpr NodeId kNodes = 4000;
  constexpr int64_t kWidth = 64;
  for (const int64_t filled : {32, 33}) {
    std::string text = "node,feature,value\n";
    std::vector<float> expected(kNodes * kWidth);
    for (NodeId node = 0; node < kNodes / 2; ++node) text += fmt::format("{},0,0\n", node);
    for (NodeId node = kNodes / 2; node < kNodes; ++node) {
      for (int64_t column = kWidth - filled; column < kWidth; ++column) {
        text += fmt::format("{},{},{}\n", node, column, node + column);
        expected[(node * kWidth) + column] = static_cast<float>(node + column);
      }
    }
    const Files files = triples(text);
    const GraphSource source = open_source(write(files), listening());
    // A copy that was prepared in one form must not stand in for the other.
    EXPECT_EQ(source.stamp.ends_with(", sparse"), filled == 32);
    for (const Dataset& data : {load(files), load_dataset(store(source))}) {
      EXPECT_EQ(data.features.sparse(), filled == 32);
      for (NodeId node = 0; node < kNodes; ++node) {
        const auto row = std::span(expected).subspan(data.user_id(node) * kWidth, kWidth);
        ASSERT_TRUE(std::ranges::equal(row_of(data, node), row)) << node;
      }
    }
  }
}

TEST_F(SparseText, KeepsTheSecondsOfUnixTimes) {
  constexpr int64_t kTime = 1'700'000'000;
  constexpr NodeId kWithoutTime = 7;
  std::string listed = "node,feature,value\n";
  std::string table = "id,time,words\n";
  for (NodeId node = 0; node < 40; ++node) {
    listed += fmt::format("{},{},1\n", node, 1 + node);
    if (node != kWithoutTime) listed += fmt::format("{},0,{}\n", node, kTime + node);
    table += fmt::format("{},{},[{}]\n", node, node == kWithoutTime ? 0 : kTime + node,
                         node == 0 ? "" : std::to_string(node));
  }
  for (const std::string& text : {listed, table}) {
    const Dataset data = load(triples(text));
    EXPECT_TRUE(data.features.sparse());
    for (NodeId node = 0; node < 40; ++node) {
      const double time = data.feature_bases.at(0) + row_of(data, node)[0];
      EXPECT_NEAR(time, node == kWithoutTime ? 0 : kTime + node, node == kWithoutTime ? 64 : 0);
    }
  }
}

TEST_F(SparseText, IsToldFromDenseFeaturesOrRefused) {
  const Files either = triples("1,0,5\n2,1,6\n");
  EXPECT_THAT(loading(either), Refuses("--feature-triples", "--feature-columns"));
  EXPECT_EQ(nodes_of(load(either, {.feature_triples = true})), "1[5 0] 2[0 6] 3[0 0]");
  EXPECT_EQ(nodes_of(load(either, {.feature_columns = {"2:3"}})), "1[0 5] 2[1 6] 3[0 0]");
  EXPECT_THAT(loading(json(R"({"1": [0, 1, 0], "2": [1, 1, 0]})")), Refuses("hold values"));
}

TEST_F(SparseText, RefusesDamageByItsNode) {
  EXPECT_THAT(loading(json(R"({"1": [0.5]})")), Refuses("features.json: node '1' has 0.5"));
  EXPECT_THAT(loading(json(R"({"1": [4000000000]})")), Refuses("node '1'", "16777215"));
  EXPECT_THAT(loading(json(R"({"1": [0], "1": []})")), Refuses("twice"));
  EXPECT_THAT(loading(json(R"({"1": [0], "2)")), Refuses("not valid JSON"));
  EXPECT_THAT(loading(json(R"({"1":)" + std::string(100000, '['))), Refuses("nested over 64 deep"));
  EXPECT_THAT(loading(json(R"({"1": [[]]})")), Refuses("node '1' has a list"));
  EXPECT_THAT(loading(json(R"({"1": [true]})")), Refuses("node '1' has true"));
  EXPECT_THAT(loading(triples("1,0,5\n1,0,6\n")), Refuses("node '1' has both 5 and 6"));
  EXPECT_THAT(loading(triples("node,feature,value\n1,age,5\n")), Refuses("line 2", "'age'"));
}

class SparseFiles : public TextFixture {
 protected:
  static Files with(const std::string& name, const std::string& features) {
    return {{"edges.csv", "1,2\n"}, {name, features}};
  }
};

TEST_F(SparseFiles, OfTriplesAreReadByTheNamesOfTheirColumns) {
  for (const char* triples : {"value,feature,who\n0.5,1,2\n3,0,2\n",
                              ",node,feature,value,note\n0,2,1,0.5,x\n1,2,0,3,y\n"}) {
    EXPECT_EQ(nodes_of(load(with("features.csv", triples))), "1[0 0] 2[3 0.5]");
  }
  EXPECT_THAT(notices(), ::testing::HasSubstr("not used: columns 1, 'note'"));
  EXPECT_EQ(nodes_of(load(with("features.csv", "id,col,weight,age\n1,0,70,30\n2,1,60,40\n"))),
            "1[0 70 30] 2[1 60 40]");
}

TEST_F(SparseFiles, OfBrokenJsonSayWhatIsWrong) {
  EXPECT_THAT(loading(with("features.json", R"({"1": [NaN]})")), Refuses("[N", "invalid literal"));
  EXPECT_THAT(loading(with("features.json", R"({"1": [2],})")), Refuses("unexpected '}'"));
}

}  // namespace
}  // namespace hindsight::test
