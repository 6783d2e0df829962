#include <string>
#include <utility>
#include <vector>

#include <hindsight/io/text/encoding.h>
#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

class Spellings : public TextFixture {
 protected:
  static bool knows_unicode() {
    return text::normalized("\u00c9", text::Form::kFolded) == "\u00e9";
  }

  static Files with_labels(const std::vector<std::string>& classes, std::string column = "label") {
    Files files{{"edges.csv", "from,to\n0,1\n"}, {"labels.csv", "id," + std::move(column) + "\n"}};
    for (size_t node = 0; node < 4 * classes.size(); ++node)
      files["labels.csv"] += fmt::format("{},{}\n", node, classes[node % classes.size()]);
    return files;
  }

  void expect_refused_as_ids_and_classes(const std::string& usual, const std::string& odd) {
    SCOPED_TRACE(odd);
    const Files alone = {{"edges.tsv", fmt::format("from\tto\n{}\tx\nx\t{}\n", usual, odd)}};
    Files with_rows = alone;
    with_rows["nodes.tsv"] = fmt::format("id\tage\n{}\t1\nx\t2\n", usual);
    for (const Files& files : {alone, with_rows}) {
      EXPECT_THAT(loading(files), Refuses("one node in two spellings", "--exact-ids"));
      EXPECT_EQ(load(files, {.exact_ids = true}).num_nodes(), 3);
    }
    with_rows["nodes.tsv"] += odd + "\t3\n";
    EXPECT_EQ(load(with_rows).num_nodes(), 3);

    const std::string labelled = write(with_labels({usual, '"' + odd + '"', "elm"}));
    EXPECT_THAT([&] { load_dataset(labelled); }, Refuses("labels.csv: ", "class in two spellings"));
    EXPECT_EQ(load_dataset(labelled, {.labels_are_classes = true}).labels.num_classes, 3);
  }
};

TEST_F(Spellings, ThatTypistsAndSpreadsheetsMakeAreRefused) {
  for (const char* odd : {"ann", "ANN", "Ann.", "ann."})
    expect_refused_as_ids_and_classes("Ann", odd);
  for (const char* odd : {"01500", "1,500", "1500."})
    expect_refused_as_ids_and_classes("1500", odd);
}

TEST_F(Spellings, BeyondAsciiAreRefusedToo) {
  if (!knows_unicode()) GTEST_SKIP() << "this build has no ICU";
  expect_refused_as_ids_and_classes("Ann", "\uff21\uff4e\uff4e");
  expect_refused_as_ids_and_classes("12", "\uff11\uff12");
  expect_refused_as_ids_and_classes("\u00e9mile", "E\u0301mile");
  expect_refused_as_ids_and_classes("\u042f\u043d", "\u044f\u043d");
  expect_refused_as_ids_and_classes("Ann", "Ann\u200b");
  EXPECT_EQ(load({{"edges.csv", "from,to\nJose,Jos\u00e9\n"}}).num_nodes(), 2);
}

TEST_F(Spellings, OfAnAccentAreOneNameAsTheNodeTableHasIt) {
  if (!knows_unicode()) GTEST_SKIP() << "this build has no ICU";
  const std::string whole = "Zo\u00eb";
  const std::string apart = "Zoe\u0308";
  for (const auto& [row, end] : {std::pair(whole, apart), std::pair(apart, whole)}) {
    const std::string path = write({{"edges.csv", "from,to\nbo," + end + "\ncy,bo\n"},
                                    {"nodes.csv", "id,age\nbo,1\ncy,2\n" + row + ",3\n"}});
    EXPECT_EQ(nodes_of(load_dataset(path)), "bo[1] cy[2] " + row + "[3]");
    EXPECT_EQ(load_dataset(path, {.data_rules = 1}).num_nodes(), 4);
    EXPECT_EQ(load_dataset(path, {.tables = {.exact_ids = true}}).num_nodes(), 4);
  }
  EXPECT_EQ(load(with_labels({whole, apart, "elm"})).labels.num_classes, 2);
}

TEST_F(Spellings, OfCodesMayDifferOnlyInCase) {
  const std::string digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  for (const std::string prefix : {"x", "video_", "001D000000Iqh"}) {
    std::string edges = "from,to\n";
    for (const char first : digits) {
      for (const char second : digits)
        edges += fmt::format("{0}{1}{2},{0}{2}{1}\n", prefix, first, second);
    }
    EXPECT_EQ(load({{"edges.csv", edges}}).num_nodes(), 62 * 62) << prefix;
  }
  EXPECT_THAT(loading({{"edges.csv", "from,to\nANNA,bella\nBELLA,clara\nCLARA,anna\n"}}),
              Refuses("two spellings"));
}

TEST_F(Spellings, AreComparedBetweenTwoNodeTablesAndSeparateGraphs) {
  EXPECT_THAT(loading({{"edges.csv", "from,to\nann,bo\n"},
                       {"features.csv", "id,age\nann,1\nbo,2\n"},
                       {"labels.csv", "id,label\nAnn,elm\nbo,oak\n"}}),
              Refuses("'ann' and 'Ann'"));
  const std::string val = write(with_labels({"elm", "Oak"}));
  EXPECT_THAT([&] { load_dataset(write(with_labels({"elm", "oak"})), {.val_data = val}); },
              Refuses("'oak' and 'Oak'"));
}

TEST_F(Spellings, ALastRowOfTotalsIsNoNode) {
  const std::string edges = "from,to,weight\nann,bo,1\nbo,cy,2\n";
  const Files files = {{"edges.csv", edges}, {"nodes.csv", "id,age\nann,1\nbo,2\nGrand Total,3\n"}};
  EXPECT_THAT(loading(files), Refuses("nodes.csv has the id 'Grand Total'", "--exact-ids"));
  EXPECT_EQ(load(files, {.exact_ids = true}).num_nodes(), 4);
  EXPECT_THAT(loading({{"edges.csv", edges + "TOTAL:,2,3\n"}}), Refuses("row of totals"));
  EXPECT_EQ(load({{"edges.csv", edges + "total,ann,3\n"},
                  {"nodes.csv", "id,age\nann,1\nbo,2\ntotal,3\n"}})
                .num_nodes(),
            4);
}

TEST_F(Spellings, AWordAmongNumbersIsRefused) {
  EXPECT_THAT(loading({{"edges.csv", "from,to\n1,2\n3,4\nSumme,6\n"}}),
              Refuses("'Summe', which is no number", "--exact-ids"));
  const std::string path = write(with_labels({"1", "2", "3", "4", "tbd"}));
  EXPECT_THAT([&] { load_dataset(path); }, Refuses("'tbd' is no number", "--missing-label"));
  EXPECT_EQ(load_dataset(path, {.missing_labels = {"tbd"}}).labels.num_classes, 4);
  EXPECT_EQ(load(with_labels({"1", "2", "3", "4", "5+"})).labels.num_classes, 5);
}

TEST_F(Spellings, TheNameOfAColumnTellsQuantitiesFromClasses) {
  std::vector<std::string> even;
  std::vector<std::string> codes;
  for (int value = 0; value < 30; ++value) {
    even.push_back(std::to_string(value));
    codes.push_back(std::to_string(100 + (7 * value)));
  }
  EXPECT_THAT(loading(with_labels(even, "Age")),
              Refuses("labels.csv: the labels look like a quantity"));
  EXPECT_THAT(loading(with_labels(codes)), Refuses("look like a quantity"));
  EXPECT_EQ(load(with_labels(even, "language")).labels.num_classes, 30);
  EXPECT_EQ(load(with_labels(codes, "price_class")).labels.num_classes, 30);
}

}  // namespace
}  // namespace hindsight::test
