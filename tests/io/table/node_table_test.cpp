#include <string>
#include <vector>

#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class NodeTables : public TextFixture {
 protected:
  static Files with_edges(const std::string& name, const std::string& table) {
    return {{"edges.csv", "0,1\n1,2\n"}, {name, table}};
  }
  static Files nodes(const std::string& table) { return with_edges("nodes.csv", table); }
  static Files labels(const std::string& table) { return with_edges("labels.csv", table); }
};

TEST_F(NodeTables, HaveColumnsThatCanBeChosen) {
  const Files files = nodes(
      "id,a,b,c,note,kind,fold,key\n"
      "50,1,2,3,\"two\nlines\",cat,Test,2\n"
      "51,4,5,6,\"say \"\"hi\"\"\",dog,train,0\n"
      "52,7,8,9,,cat,valid,1\n");
  EXPECT_THAT(loading(files), Refuses("share only 0 ids", "--id-column"));
  TableOptions columns{.id_column = "key", .label_column = "Kind", .split_column = "fold"};
  const Dataset data = load(files, columns);
  EXPECT_EQ(nodes_of(data), "0[51 4 5 6]dog 1[52 7 8 9]cat 2[50 1 2 3]cat");
  EXPECT_THAT(notices(), HasSubstr("not used: 'note'"));
  EXPECT_THAT(data.splits.train, ElementsAre(0));
  EXPECT_THAT(data.splits.val, ElementsAre(1));
  EXPECT_THAT(data.splits.test, ElementsAre(2));

  columns.feature_columns = {"4", "a:b"};
  EXPECT_EQ(nodes_of(load(files, columns)), "0[6 4 5]dog 1[9 7 8]cat 2[3 1 2]cat");
  columns.feature_columns = {"kind"};
  EXPECT_THAT(loading(files, columns), Refuses("holds the labels"));
  columns.feature_columns = {"d"};
  EXPECT_THAT(loading(files, columns), Refuses("no column 'd'", "'a', 'b'"));
}

TEST_F(NodeTables, MayBeTwoWithoutLeakingLabels) {
  Files files = with_edges("features.csv", ",x,label\n0,5,1\n1,6,0\n");
  files["labels.txt"] = "2 b\n0 a\n3 NA\n";
  const std::string path = write(files);
  const LoadOptions options = listening({.labels = path + "/labels.txt"});
  EXPECT_EQ(nodes_of(load_dataset(path, options)), "0[5]a 1[6] 2[0]b 3[0]");
  EXPECT_THAT(notices(), HasSubstr("'NA' stands for no label"));
}

TEST_F(NodeTables, MayHaveNoIds) {
  EXPECT_EQ(nodes_of(load(labels("1\n0\n1\n0\n"))), "0[]1 1[]0 2[]1 3[]0");
  EXPECT_THAT(loading(labels("1\n0\n")), Refuses("labels.csv", "node '2'", "1-based"));
  const Files matrix = nodes("0.5,1.5\n2.5,3\n4.5,5\n");
  EXPECT_THAT(loading(matrix), Refuses("--id-column none"));
  EXPECT_EQ(nodes_of(load(matrix, {.id_column = "none"})), "0[0.5 1.5] 1[2.5 3] 2[4.5 5]");
}

TEST_F(NodeTables, KeepTheNamesOfClasses) {
  EXPECT_THAT(load(labels("0,1.0\n1,0\n2,-1\n")).labels.names, ElementsAre());
  EXPECT_THAT(load(labels("0,2020\n1,5\n2,\n")).labels.names, ElementsAre("5", "2020"));
  EXPECT_EQ(nodes_of(load(labels("0,-1\n1,+1\n2,\n"))), "0[]-1 1[]1 2[]");
  const Labels several =
      load(labels("id,p,q\n0,1,1\n1,,\n2,0,1\n"), {.label_column = "p,q"}).labels;
  EXPECT_THAT(several.values, ElementsAre(1, 1, -1, -1, 0, 1));
  EXPECT_THAT(several.names, ElementsAre("p", "q"));
}

TEST_F(NodeTables, WarnOfAnUntrainedClassByItsName) {
  load(labels("id,label,split\n0,cat,train\n1,dog,val\n2,cat,test\n"));
  EXPECT_THAT(notices(), HasSubstr("no training node has class 'dog'"));
}

TEST_F(NodeTables, NameEveryColumnThatIsNotRead) {
  std::string header = ",id";
  std::string row = "\n0,1";
  for (int column = 0; column < 50; ++column) {
    header += fmt::format(",c{}", column);
    row += ",7";
  }
  load(nodes(header + row), {.feature_columns = {"c1"}});
  EXPECT_THAT(notices(), HasSubstr("not used: columns 1, 'c0', 'c2' to 'c49'"));
}

TEST_F(NodeTables, SayWhyFormattedNumbersAreNotFeatures) {
  for (const std::string income : {"1,250.5", "1.250,5", "1\u00a0250"}) {
    EXPECT_THAT(loading(nodes("id\tage\tincome\n1\t30\t" + income)),
                Refuses("line 2", "'income'", "thousands"));
  }
  for (const std::string price : {"$12.50", "45%", "3 kg"}) {
    EXPECT_EQ(load(nodes("id,age,price\n1,30," + price)).features.width, 1);
    EXPECT_THAT(notices(), HasSubstr("'price' is not a feature, since '" + price + "'"));
  }
}

TEST_F(NodeTables, RefuseWhatCannotBeTrainedOn) {
  EXPECT_THAT(loading(nodes("id,x\n0,1\n1,inf\n")), Refuses("line 3", "node '1'", "column 'x'"));
  EXPECT_THAT(loading(nodes("id,x\n0,1\n1,\n")), Refuses("line 3", "node '1'", "finite"));
  EXPECT_THAT(loading(nodes("id,x\n0,1\n0,2\n")), Refuses("line 3", "earlier row"));
  EXPECT_THAT(loading(nodes("id,y,split\n0,1,later\n")), Refuses("line 2", "'later'"));
  EXPECT_THAT(loading(labels("id,p,q\n0,1,1\n")), Refuses("'p', 'q'", "--label-column"));
  EXPECT_THAT(loading(labels("id,label\n")), Refuses("no rows"));
  EXPECT_THAT(loading({{"edges.csv", "from,to\na,b\n"}, {"labels.csv", "who,what\na,x\nb,z\n"}}),
              Refuses("--node-header"));
}

TEST_F(NodeTables, GiveTheSameNodesAndFeaturesWithoutTheirLabels) {
  LoadOptions options = listening({.label_column = "kind"});
  options.read_labels = false;
  for (const char* table : {"id,x,kind\n0,5,1\n1,6,0\n9,7,1\n", "id,x\n0,5\n1,6\n9,7\n"}) {
    EXPECT_EQ(nodes_of(load_dataset(write(nodes(table)), options)), "0[5] 1[6] 2[0] 9[7]");
  }
}

TEST_F(NodeTables, OfSeparateGraphsShareTheirClasses) {
  const std::string path = write(labels("0,dog\n1,cat\n2,dog\n"));
  LoadOptions options = listening({.edges = path + "/edges.csv", .labels = path + "/labels.csv"});
  options.val_data = write(labels("0,ant\n1,dog\n2,\n"));
  const Dataset data = load_dataset("", options);
  EXPECT_THAT(data.labels.names, ElementsAre("cat", "dog", "ant"));
  EXPECT_THAT(data.labels.values, ElementsAre(1, 0, 1));
  EXPECT_THAT(data.val_data->labels.values, ElementsAre(2, 1, -1));
}

TEST_F(NodeTables, KeepTheirNamesThroughAnImport) {
  const std::string path = write({{"edges.csv", "from,to\n=1+2,Zo\u00eb\n7,=1+2\n"},
                                  {"nodes.csv", "id,x,label\nZo\u00eb,1,b\n7,2,a\n=1+2,3,b\n"}});
  const GraphSource source = open_source(path, listening());
  EXPECT_GT(source.held_bytes, source.node_names->held_bytes());
  const std::string stored = store(source);
  EXPECT_EQ(nodes_of(load_dataset(stored)), "7[2]a =1+2[3]b Zo\u00eb[1]b");
  EXPECT_TRUE(same_content(load_dataset(stored), load_dataset(path)));
  EXPECT_EQ(bytes_in(store(open_source(stored))), bytes_in(stored));
  std::filesystem::remove(std::filesystem::path(stored) / kNodeNamesFile);
  EXPECT_THAT([&] { open_source(stored); }, Refuses("node_names.blocks is missing"));
}

TEST_F(NodeTables, OutdateAPreparedCopyOnlyIfTheGraphChanges) {
  const std::string path = write(labels("0,a\n1,b\n"));
  const auto stamp_with = [&](const std::string& table) {
    write_bytes(path + "/labels.csv", table);
    return open_source(path).stamp;
  };
  EXPECT_EQ(stamp_with("0,a\n1,b\n"), stamp_with("0,b\n2,a\n"));
  EXPECT_NE(stamp_with("0,a\n1,b\n5,a\n"), stamp_with("0,a\n1,b\n6,a\n"));
  EXPECT_NE(open_source(path).origin, open_source(path, {.tables = {.source_column = "2"}}).origin);
}

}  // namespace
}  // namespace hindsight::test
