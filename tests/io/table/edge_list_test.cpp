#include <string>
#include <vector>

#include <hindsight/io/stored/edge_spool.h>
#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class EdgeList : public TextFixture {
 protected:
  auto reading(const std::string& text, const TableOptions& tables = {}) {
    return loading({{"edges.csv", text}}, tables);
  }
};

TEST_F(EdgeList, NumbersItsIdsInOrder) {
  EXPECT_EQ(load({{"edges.csv", "2,0\n0,1\n"}}).node_names, nullptr);
  const Dataset data = load({{"edges.csv", "from,to\n900,b\n07,7\nB,99999999999\n0,a\n64,7\n"}},
                            {.exact_ids = true});
  EXPECT_EQ(nodes_of(data), "0[] 7[] 64[] 900[] 99999999999[] 07[] a[] B[] b[]");
  EXPECT_EQ(edges_of(data), "64>7 07>7 B>99999999999 0>a 900>b");
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    EXPECT_EQ(data.node_names->find(data.node_names->name(node)), node);
  }
  EXPECT_EQ(edges_of(load({{"edges.csv", "1e+05,1.5e+07\n"}})), "100000>15000000");
  EXPECT_EQ(data.node_names->find("A"), std::nullopt);
  EXPECT_THAT([] { NodeNames(std::string("b\0a\0", 4)); }, Refuses("must rise"));
}

TEST_F(EdgeList, IsNamedAloneOrByOption) {
  const std::string file = write({{"roads", "1 2\n"}}) + "/roads";
  EXPECT_EQ(edges_of(load_dataset(file)), "2>1 1>2");
  const Dataset data = load_dataset("", {.tables = {.edges = file}});
  EXPECT_EQ(edges_of(data), "2>1 1>2");
  EXPECT_EQ(data.name, file);
  EXPECT_THAT([&] { load_dataset("", {.tables = {.labels = file}}); }, Refuses("--edges"));
  EXPECT_THAT(loading({{"a_edges.csv", "1,2"}, {"b_edges.csv", "1,2"}}),
              Refuses("a_edges.csv, b_edges.csv", "--edges"));
}

TEST_F(EdgeList, HasWeightsOnlyWhereThatIsPlain) {
  const Files timed = {{"edges.csv", "1,2,1700000000\n"}};
  EXPECT_THAT(loading(timed), Refuses("times", "--weight-column"));
  EXPECT_EQ(edges_of(load(timed, {.weight_column = "none"})), "1>2");
  EXPECT_THAT(reading("1,2,3,4\n"), Refuses("4 columns", "--weight-column"));
  EXPECT_EQ(edges_of(load({{"edges.csv", "1,2,3,4\n"}}, {.weight_column = "4"})), "1>2:4");
  EXPECT_EQ(edges_of(load({{"edges.csv", "u,v,year\n1,2,1999\n"}})), "1>2");
  EXPECT_THAT(notices(), HasSubstr("not used: 'year'"));
  const Files numbered = {{"edges.csv", "id,a,b\n0,1,2\n"}};
  EXPECT_THAT(loading(numbered), Refuses("--source-column"));
  EXPECT_EQ(edges_of(load(numbered, {.source_column = "b", .target_column = "A"})), "2>1");
}

TEST_F(EdgeList, RefusesDamageByItsLine) {
  EXPECT_THAT(reading("1,2\n3\n4,5\n"), Refuses("edges.csv, line 2", "ends after 1"));
  EXPECT_THAT(reading("1,2\n4,5\n3,4,5\n"), Refuses("line 3", "outside"));
  EXPECT_THAT(reading("1,2\n3,\n"), Refuses("line 2", "empty"));
  EXPECT_THAT(reading("1,2,1\n3,4,nan\n"), Refuses("line 2", "weight 'nan'"));
  EXPECT_THAT(reading("1,2\n3,\"4\n5,6\n"), Refuses("line 2", "not closed"));
  EXPECT_THAT(reading("from,to\n1,Zo\xeb\n"), Refuses("line 2", "UTF-8"));
  EXPECT_THAT(reading("1,2\n3,1.23457E+11\n"), Refuses("line 2", "lost digits"));
  EXPECT_THAT(reading("from,to\n1," + std::string(5000, 'x')), Refuses("line 2", "4096 bytes"));
  EXPECT_THAT(reading("1" + std::string(1 << 21, ',')), Refuses("edges.csv"));
  EXPECT_THAT(reading("1;2\n3;1.000\n"), Refuses("line 2", "thousands"));
  for (const std::string weight : {"1,250.5", "1.250,5", "-1 250", "1'000'000"}) {
    EXPECT_THAT(reading("from\tto\tweight\n1\t2\t" + weight), Refuses("line 2", "thousands"));
  }
  EXPECT_THAT(reading(",2,0.5\n3,4,1\n"), Refuses("line 1", "empty"));
  EXPECT_THAT(reading("1\n2\n"), Refuses("one cell"));
  EXPECT_THAT(reading("# nothing\n"), Refuses("no edges"));
}

TEST_F(EdgeList, IsSummarisedByLoaderAndImporterAlike) {
  const std::string path = write({{"edges.csv", "1,2\n2,1\n1,2\n3,3\n2,4\n"},
                                  {"nodes.csv", "id,x,label\n1,1,a\n2,1,\n3,1,b\n5,1,a\n"}});
  load_dataset(path, listening());
  const std::string loaded = notices();
  EXPECT_THAT(loaded, AllOf(HasSubstr("or its reverse: 2\n"), HasSubstr("kept loops: 1\n"),
                            HasSubstr("without a row: 1, such as '4'"),
                            HasSubstr("no edge names: 1, such as '5'"),
                            HasSubstr("unlabelled nodes: 2 of 5")));
  const LoadOptions options = listening();
  ImportOptions import = shuffling();
  import.reporter = options.reporter;
  store(open_source(path, options), import);
  EXPECT_EQ(notices(), loaded);
}

TEST_F(EdgeList, SpoolsWhatOutgrowsRam) {
  const auto count = static_cast<NodeId>(((EdgeSpool::kPiecesInRam + 2) * kPieceValues) + 5);
  for (const bool weighted : {false, true}) {
    EdgeSpool spool(weighted, listening().disk);
    for (NodeId edge = 0; edge < count; ++edge) spool.add(edge, -edge, static_cast<float>(edge));
    EXPECT_EQ(spool.size(), count);
    EXPECT_LT(spool.held_bytes(), count * int64_t{weighted ? 12 : 8});
    NodeId next = 0;
    NodeId right = 0;
    spool.stream([&](const EdgeChunk& edges) {
      for (size_t i = 0; i < edges.sources.size(); ++i, ++next) {
        right += edges.sources[i] == next && edges.targets[i] == -next &&
                 (weighted ? edges.weights[i] == static_cast<float>(next) : edges.weights.empty());
      }
    });
    EXPECT_EQ(right, count);
  }
}

TEST_F(EdgeList, MayBeMatrixMarket) {
  const auto matrix = [](const std::string& rest) {
    return Files{{"m.mtx", "%%MatrixMarket matrix " + rest}};
  };
  const Dataset data = load(matrix("coordinate real symmetric\n% c\n4 4 2\n2 1 .5\n3 3 2\n"));
  EXPECT_EQ(edges_of(data), "2>1:0.5 1>2:0.5 3>3:2");
  EXPECT_EQ(nodes_of(data), "1[] 2[] 3[] 4[]");
  EXPECT_EQ(edges_of(load(matrix("Coordinate Pattern General\n2 2 1\n2 1\n"))), "2>1");
  EXPECT_EQ(edges_of(load(matrix("coordinate unsigned-integer general\n2 2 1\n2 1 7\n"))), "2>1:7");
  const std::string pattern = "coordinate pattern general\n";
  EXPECT_EQ(edges_of(load({{"edges.txt", "\n%MatrixMarket matrix " + pattern + "2 2 1\n2 1\n"}})),
            "2>1");
  EXPECT_THAT(loading({{"m.mtx", "2 2 1\n2 1 0.5\n"}}), Refuses("%%MatrixMarket"));
  EXPECT_THAT(loading(matrix("array real general\n")), Refuses("line 1", "coordinate"));
  EXPECT_THAT(loading(matrix(pattern + "2 3 0\n")), Refuses("line 2", "square"));
  EXPECT_THAT(loading(matrix(pattern + "2 2 1\n0 1\n")), Refuses("line 3", "from 1 to 2"));
  EXPECT_THAT(loading(matrix(pattern + "99999999 99999999 1\n1 1\n")), Refuses("too many"));
  EXPECT_THAT(loading(matrix(pattern + "99999999 99999999 999999999999\n1 1\n")),
              Refuses("has 1 entries"));
}

}  // namespace
}  // namespace hindsight::test
