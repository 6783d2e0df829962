#include <string>
#include <vector>

#include <hindsight/io/stored/edge_spool.h>
#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class IdFeatureColumns : public TextFixture {
 protected:
  static Files nodes(const std::string& table) {
    return {{"edges.csv", "1,2\n2,3\n"}, {"nodes.csv", table}};
  }
  std::vector<int64_t> ids_of(const Files& files, const TableOptions& tables) {
    return open_source(write(files), listening(tables)).id_features.values;
  }
};

TEST_F(IdFeatureColumns, KeepEveryDigitAndAreNotDenseToo) {
  const Files files = nodes(
      "id,shop,x,zip\n"
      "2,9223372036854775807,0.5,00501\n"
      "4,,1.5,-1.0\n"
      "1,16777217,2.5,7.0\n");
  TableOptions columns{.id_features = {"zip", "shop"}};
  EXPECT_THAT(ids_of(files, columns), ElementsAre(7, 16777217, 501, INT64_MAX, -1, -1, -1, -1));
  EXPECT_THAT(notices(), HasSubstr("features: 'x'; id features: 'zip', 'shop'"));
  EXPECT_THAT(notices(), HasSubstr("missing: 4 of 8"));
  EXPECT_EQ(nodes_of(load(files, columns)), "1[2.5] 2[0.5] 3[0] 4[1.5]");
  columns.feature_columns = {"shop:zip"};
  EXPECT_EQ(nodes_of(load(files, columns)), "1[2.5] 2[0.5] 3[0] 4[1.5]");
  EXPECT_THAT(ids_of(files, {.id_features = {"id"}}), ElementsAre(1, 2, -1, 4));
}

TEST_F(IdFeatureColumns, MayStandBesideLabelsAndSparseFeatures) {
  const Files files = {{"edges.csv", "1,2\n"},
                       {"features.json", R"({"1": [4], "2": []})"},
                       {"labels.csv", "id,shop,kind\n2,8,a\n1,-5,b\n"}};
  const std::string path = write(files);
  const LoadOptions options = listening({.id_features = {"shop"}});
  const GraphSource source = open_source(path, options);
  EXPECT_THAT(source.id_features.values, ElementsAre(-1, 8));
  EXPECT_THAT(source.labels.names, ElementsAre("a", "b"));
  write_bytes(path + "/labels.csv", "id,shop,kind\n2,800,a\n1,-5,b\n");
  EXPECT_NE(open_source(path, options).stamp, source.stamp);
}

TEST_F(IdFeatureColumns, RefuseWhatIsNoExactInteger) {
  const TableOptions shop{.id_features = {"shop"}};
  for (const std::string cell : {"1.5", "corner", "9223372036854775808", "-"}) {
    EXPECT_THAT(loading(nodes("id,shop\n1," + cell), shop), Refuses("line 2", "'shop'", "integer"));
  }
  for (const std::string cell : {"9007199254740992.0", "1.2345678901234568e+16", "1.23457E+11"}) {
    EXPECT_THAT(loading(nodes("id,shop\n1," + cell), shop), Refuses("line 2", "lost digits"));
  }
  EXPECT_THAT(loading(nodes("id,label\n1,2\n"), {.id_features = {"label"}}), Refuses("labels"));
  EXPECT_THAT(loading(nodes("id,x\n1,2\n"), shop), Refuses("no column 'shop'", "--id-features"));
  EXPECT_THAT(loading({{"edges.csv", "1,2\n"}}, shop), Refuses("no node table"));
}

class AttributeColumns : public TextFixture {
 protected:
  // Each listed edge as `from>to[attributes]`, between the nodes' numbers.
  std::string listed(const std::string& text, const TableOptions& tables) {
    const GraphSource source = open_source(write({{"edges.csv", text}}), listening(tables));
    const int64_t width = source.attribute_width;
    std::vector<std::string> edges;
    source.edges([&](const EdgeChunk& chunk) {
      for (int64_t i = 0; i < std::ssize(chunk.sources); ++i) {
        edges.push_back(fmt::format("{}>{}[{}]", chunk.sources[i], chunk.targets[i],
                                    fmt::join(chunk.attributes.subspan(i * width, width), " ")));
      }
    });
    return fmt::to_string(fmt::join(edges, " "));
  }
};

TEST_F(AttributeColumns, AreChosenAndTheOthersNamed) {
  const std::string text = "from,to,km,toll,note,lanes\na,b,1.5,true,old,2\nb,c,3,false,,1\n";
  EXPECT_EQ(listed(text, {.attribute_columns = {"lanes", "km:toll"}}), "0>1[2 1.5 1] 1>2[1 3 0]");
  EXPECT_THAT(notices(), HasSubstr("attributes: 'lanes', 'km', 'toll'; not used: 'note'"));
  EXPECT_EQ(listed("1,2,7\n", {.attribute_columns = {"3"}}), "0>1[7]");
  EXPECT_THAT(notices(), HasSubstr("no --weight-column"));
  EXPECT_EQ(listed("a,b,yes\nb,c,no\n", {.attribute_columns = {"3"}}), "0>1[1] 1>2[0]");
  const std::string path = write({{"edges.csv", text}});
  EXPECT_NE(open_source(path).origin,
            open_source(path, {.tables = {.attribute_columns = {"km"}}}).origin);
}

TEST_F(AttributeColumns, RefuseTextAndTheEnds) {
  const Files files = {{"edges.csv", "from,to,kind\n1,2,likes\n"}};
  EXPECT_THAT(loading(files, {.attribute_columns = {"kind"}}),
              Refuses("line 2", "'kind'", "'likes'", "a number"));
  EXPECT_THAT(loading(files, {.attribute_columns = {"to:kind"}}), Refuses("of their own"));
  EXPECT_THAT(loading({{"m.mtx", "%%MatrixMarket matrix coordinate real general\n1 1 0\n"}},
                      {.attribute_columns = {"3"}}),
              Refuses("--attribute-columns"));
}

TEST_F(AttributeColumns, AreSpooledInSmallerPieces) {
  constexpr NodeId kEdges = 20'000;
  constexpr int64_t kWidth = 99;
  EdgeSpool spool(false, listening().disk, kWidth);
  std::vector<float> given(kEdges * kWidth);
  for (size_t at = 0; at < given.size(); ++at) given[at] = static_cast<float>(at);
  for (NodeId edge = 0; edge < kEdges; ++edge) {
    spool.add(edge, edge, 1, std::span(given).subspan(edge * kWidth, kWidth));
  }
  EXPECT_EQ(spool.size(), kEdges);
  EXPECT_LT(spool.held_bytes(), 4 * std::ssize(given));
  std::vector<float> streamed;
  spool.stream([&](const EdgeChunk& edges) {
    EXPECT_EQ(edges.sources.front() * kWidth, std::ssize(streamed));
    streamed.insert(streamed.end(), edges.attributes.begin(), edges.attributes.end());
  });
  EXPECT_TRUE(streamed == given);
}

}  // namespace
}  // namespace hindsight::test
