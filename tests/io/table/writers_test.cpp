#include <hindsight/tests/io/table/table_support.h>

// Tables as pandas, R and NumPy write them by default.

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Writers : public TextFixture {
 protected:
  static Files on_a_path(Files tables) {
    tables["edges.csv"] = "from,to\n0,1\n1,2\n";
    return tables;
  }
};

TEST_F(Writers, RowNumbersAreNoEndOfAnEdge) {
  for (const std::string text :
       {"\"from\" \"to\"\n\"1\" 10 20\n\"2\" 20 30\n", "from\tto\n1\t10\t20\n2\t20\t30\n",
        "Unnamed: 0,u,v\n0,10,20\n1,20,30\n", ",Unnamed: 0,u,v\n0,0,10,20\n1,1,20,30\n"}) {
    EXPECT_EQ(edges_of(load({{"edges.txt", text}})), "10>20 20>30") << text;
  }
  const Files unknown_names{{"edges.txt", "u v\n1 10 20\n2 20 30\n"}};
  EXPECT_THAT(loading(unknown_names), Refuses("as R writes it", "--edge-header"));
  EXPECT_EQ(edges_of(load(unknown_names, {.edge_header = true})), "10>20 20>30");
  EXPECT_EQ(edges_of(load(unknown_names, {.edge_header = false})), "1>10:20 2>20:30");
  EXPECT_THAT(loading({{"edges.txt", "from to\n7 10 20\n9 20 30\n"}}), Refuses("2 of 3 columns"));
}

TEST_F(Writers, RowNumbersAreNoFeature) {
  const Files files = on_a_path({{"nodes.csv", "Unnamed: 0,id,f\n0,2,5\n1,1,6\n2,0,7\n"}});
  EXPECT_EQ(nodes_of(load(files)), "0[7] 1[6] 2[5]");
}

TEST_F(Writers, AHeaderMayBeInAComment) {
  const Files files = on_a_path({{"nodes.csv", "# id,f,label\n0,5,1\n1,6,0\n2,7,1\n"}});
  EXPECT_EQ(nodes_of(load(files)), "0[5]1 1[6]0 2[7]1");
  EXPECT_EQ(edges_of(load({{"edges.txt", "# a graph\n# dst src\n0 1\n"}})), "1>0");
  EXPECT_EQ(edges_of(load({{"edges.txt", "# a graph\n0 1\n"}})), "0>1");
}

TEST_F(Writers, AnEmptyRowNeverShiftsLabels) {
  EXPECT_THAT(loading(on_a_path({{"labels.csv", "label\ncat\n\"\"\ndog\ncat\n"}})),
              Refuses("labels.csv, line 3", "write NA"));
  EXPECT_EQ(nodes_of(load(on_a_path({{"labels.csv", "label\ncat\nNA\ndog\n\n"}}))),
            "0[]cat 1[] 2[]dog");
}

TEST_F(Writers, ACopyOfTheLabelsIsNoFeature) {
  const Files files = on_a_path({{"features.csv", "id,f,fraud\n0,5,0\n1,6,1\n2,7,0\n"},
                                 {"labels.csv", "id,fraud\n0,0\n1,1\n2,0\n"}});
  const std::string path = write(files);
  EXPECT_EQ(nodes_of(load_dataset(path, {.tables = {.labels = path + "/labels.csv"}})),
            "0[5]0 1[6]1 2[7]0");
  EXPECT_EQ(load_dataset(write(files), {.read_labels = false}).features.width, 1);
}

TEST_F(Writers, SplitsOfBothTablesCount) {
  const auto with_split = [](const std::string& cell) {
    return on_a_path({{"features.csv", "id,f,split\n0,5,train\n1,6,train\n2,7,test\n"},
                      {"labels.csv", "id,label,split\n0,a,\n1,b," + cell + "\n2,a,\n"}});
  };
  EXPECT_THAT(load(with_split("")).splits.test, ElementsAre(2));
  EXPECT_THAT([&] { load(with_split("test")); }, Refuses("training and test splits overlap"));
}

TEST_F(Writers, IdsWithDecimalsKeepTheirSpelling) {
  EXPECT_EQ(edges_of(load({{"edges.csv", "from,to\n1.0,2.0\n"}})), "1>2");
  EXPECT_THAT(notices(), HasSubstr("'1.0' is read as '1'"));
  EXPECT_EQ(edges_of(load({{"edges.csv", "from,to\n1.0,1.5\n1,1.5\n"}})), "1>1.5 1.0>1.5");
}

TEST_F(Writers, AMarkerOfAMissingValueIsANodeOnlyIfItHasARow) {
  Files files = {{"edges.csv", "from,to\nEU,AF\nEU,NA\n"}};
  EXPECT_THAT(loading(files), Refuses("'NA'", "missing value"));
  files["nodes.csv"] = "id,x\nNA,1\nEU,2\nAF,3\n";
  EXPECT_EQ(edges_of(load(files)), "EU>AF EU>NA");
}

}  // namespace
}  // namespace hindsight::test
