#include <string>
#include <vector>

#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;

using Grid = std::vector<std::vector<std::string>>;

struct Dialect {
  std::string separator = ",";
  std::string ending = "\n";
  std::string before;  // The first lines.
  bool quoted = false;
  bool decimal_comma = false;
  bool upper_header = false;
  bool reversed = false;
  bool wide = false;  // UTF-16.
};

std::string saved_cell(std::string cell, bool in_header, const Dialect& dialect) {
  for (char& letter : cell) {
    if (dialect.decimal_comma && letter == '.') letter = ',';
    if (dialect.upper_header && in_header) letter = static_cast<char>(std::toupper(letter));
  }
  const bool quoted = dialect.quoted || cell.find(dialect.separator[0]) != std::string::npos;
  return quoted || (cell.empty() && dialect.separator[0] == ' ') ? '"' + cell + '"' : cell;
}

std::string saved(Grid grid, const Dialect& dialect) {
  if (dialect.reversed) std::reverse(grid.begin() + 1, grid.end());
  std::string text = dialect.before;
  for (std::vector<std::string>& row : grid) {
    for (std::string& cell : row) cell = saved_cell(cell, &row == grid.data(), dialect);
    text += fmt::format("{}{}", fmt::join(row, dialect.separator), dialect.ending);
  }
  if (!dialect.wide) return text;
  std::string wide = "\xff\xfe";
  for (const char letter : text) (wide += letter) += '\0';
  return wide;
}

class Dialects : public TextFixture {};

TEST_F(Dialects, AllGiveTheSameGraph) {
  const Grid edges = {{"source", "target", "weight"},
                      {"ann", "Lee, Bo", "0.5"},
                      {"7", "ann", "1.250"},
                      {"Lee, Bo", "10", "2"}};
  const Grid nodes = {{"id", "x", "label", "rich"},
                      {"10", "1.125", "big cat", "true"},
                      {"Lee, Bo", "-0.25", "", "False"},
                      {"ann", "3", "ant", "1"},
                      {"7", "1e-1", "big cat", "0"}};
  const std::vector<Dialect> dialects = {{},
                                         {.separator = "\t"},
                                         {.separator = ";", .decimal_comma = true},
                                         {.separator = "|"},
                                         {.separator = "  ", .decimal_comma = true},
                                         {.separator = ", "},
                                         {.quoted = true, .decimal_comma = true},
                                         {.ending = "\r\n", .before = "\xef\xbb\xbf"},
                                         {.ending = "\r"},
                                         {.ending = ",\n"},
                                         {.ending = "\n\n,,\n# a comment\n"},
                                         {.before = "% made today\nOur graph\n\n"},
                                         {.before = "Our graph,,\nExported,2024-01-31,\n"},
                                         {.separator = ";", .before = "sep=;\n"},
                                         {.separator = " ", .before = "Our small graph\n"},
                                         {.upper_header = true, .reversed = true},
                                         {.separator = "\t", .ending = "\r\n", .wide = true}};
  for (const Dialect& dialect : dialects) {
    SCOPED_TRACE(saved(nodes, dialect));
    const Dataset data =
        load({{"edges.csv", saved(edges, dialect)}, {"nodes.csv", saved(nodes, dialect)}},
             {.encoding = dialect.wide ? "UTF-16" : ""});
    EXPECT_EQ(edges_of(data), "Lee, Bo>10:2 7>ann:1.25 ann>Lee, Bo:0.5");
    EXPECT_EQ(nodes_of(data), "7[0.1 0]big cat 10[1.125 1]big cat ann[3 1]ant Lee, Bo[-0.25 0]");
    EXPECT_EQ(data.labels.values, std::vector({1, 1, 0, -1}));
  }
}

TEST_F(Dialects, OfEdgeListsNeedNoFlags) {
  for (const char* text : {"1 2\n2 3", "1\t2\n2  3 # last\n", "Roads\n1,2\n2,3\n", ",1,2\n,2,3\n",
                           "1.0,2.0\n2.0,3.0\n", "1 2 {}\n2 3 {}\n", "from,to\n1,2\nfrom,to\n2,3\n",
                           ",0,1\n0,1,2\n1,2,3\n", "to,from\n2,1\n3,2\n", "1\t\t2\n2\t\t3\n",
                           "1.0000e+00 2.0000e+00\n2.0000e+00 3.0000e+00\n"}) {
    EXPECT_EQ(edges_of(load({{"edges.txt", text}})), "1>2 2>3") << text;
  }
  EXPECT_EQ(edges_of(load({{"edges.txt", "1 2 0,5\n2 3 1,5\n"}})), "1>2:0.5 2>3:1.5");
}

TEST_F(Dialects, IncludeGzip) {
  const std::string packed =
      "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x33\xd4\x31\xe2"
      "\x32\xd2\x31\xe6\x02\x00\xe5\x62\x91\x58\x08\x00\x00\x00"s;
  EXPECT_EQ(edges_of(load({{"edges.csv.gz", packed}})), "1>2 2>3");
}

TEST_F(Dialects, ThatAreAmbiguousNameTheFlag) {
  const Files header = {{"edges.csv", "mentor,pupil\nann,bo\n"}};
  EXPECT_THAT(loading(header), Refuses("edges.csv", "mentor pupil", "--edge-header"));
  EXPECT_EQ(edges_of(load(header, {.edge_header = true})), "ann>bo");
  EXPECT_EQ(edges_of(load(header, {.edge_header = false})), "ann>bo mentor>pupil");
  EXPECT_EQ(edges_of(load({{"edges.csv", "cy,ann\nann,bo\n"}})), "cy>ann ann>bo");

  const Files thousands = {{"edges.csv", "1;2;1,250\n"}};
  EXPECT_THAT(loading(thousands), Refuses("line 1", "'1,250'", "--decimal comma"));
  EXPECT_EQ(edges_of(load(thousands, {.decimal = "comma"})), "1>2:1.25");
  EXPECT_THAT(loading({{"edges.csv", "1;2;0,5\n2;3;1.250\n"}}), Refuses("line 2", "commas"));

  const Files commas = {{"edges.txt", "a b 0,5\nb c 1,5\n"}};
  EXPECT_THAT(loading(commas), Refuses("--separator"));
  EXPECT_EQ(edges_of(load(commas, {.separator = "space"})), "a>b:0.5 b>c:1.5");
}

TEST_F(Dialects, NeverReadAHeaderOfNumbersAsDataInSilence) {
  EXPECT_EQ(edges_of(load({{"edges.csv", "0,1\nann,bo\nbo,cy\n"}})), "ann>bo bo>cy");
  EXPECT_THAT(notices(), HasSubstr("read as pandas' default header"));
  EXPECT_THAT(loading({{"edges.csv", "1,2\nann,bo\nbo,cy\n"}}), Refuses("'1'", "--edge-header"));

  Files files = {{"edges.csv", "0,1\n1,2\n2,3\n"}};
  EXPECT_EQ(edges_of(load(files)), "0>1 1>2 2>3");
  EXPECT_THAT(notices(), HasSubstr("'0 1', is read as data"));
  EXPECT_EQ(edges_of(load(files, {.edge_header = true})), "1>2 2>3");
  EXPECT_THAT(notices(), ::testing::Not(HasSubstr("first row")));
  files["nodes.csv"] = "id,x\n1,5\n2,6\n3,7\n";
  EXPECT_THAT(loading(files), Refuses("edges.csv", "--edge-header"));

  files["edges.csv"] = "2,1\n1,0\n";
  files["nodes.csv"] = "0,1\n5,6\n7,8\n9,9\n";
  EXPECT_THAT(loading(files, {.id_column = "none"}), Refuses("node '3'", "--node-header"));
  EXPECT_EQ(nodes_of(load(files, {.id_column = "none", .node_header = true})),
            "0[5 6] 1[7 8] 2[9 9]");
  files["nodes.csv"] = "0,1\n2,6\n0,8\n1,9\n";
  EXPECT_THAT(loading(files), Refuses("node '0'", "--node-header"));
  files["edges.csv"] = "2,1\n";
  files["nodes.csv"] = "0,1\n2,6\n1,9\n";
  EXPECT_THAT(loading(files), Refuses("node '0'", "--node-header"));
}

TEST_F(Dialects, SayWhatTheySkip) {
  EXPECT_EQ(edges_of(load({{"edges.csv", "Tags\nfrom,to\nx,y\n#1,2\n# z,x\n"}})), "x>y");
  EXPECT_THAT(notices(), HasSubstr("line 1: skipped as a title: Tags"));
}

TEST_F(Dialects, NeverTakeARowForAComment) {
  const Files tags = {{"edges.csv", "from,to\n#z,x\nx,y\n"}};
  EXPECT_THAT(loading(tags), Refuses("line 2", "--comment-lines"));
  EXPECT_EQ(edges_of(load(tags, {.comment_lines = true})), "x>y");
  EXPECT_EQ(edges_of(load(tags, {.comment_lines = false})), "#z>x x>y");
}

}  // namespace
}  // namespace hindsight::test
