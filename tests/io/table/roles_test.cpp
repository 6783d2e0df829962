#include <hindsight/io/loading/formats.h>
#include <hindsight/io/source/column_names.h>
#include <hindsight/io/table/table_source.h>
#include <hindsight/tests/io/table/table_support.h>

// What each column is taken for, whatever format its cells come in.

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using TypedRows = std::vector<std::vector<table::Cell>>;

class HeldRows final : public table::Rows {
 public:
  explicit HeldRows(TypedRows rows) : Rows(rows.front().size()), rows_(std::move(rows)) {}

  bool next() override {
    if (row_ == rows_.size()) return false;
    std::ranges::copy(rows_[row_++], cells_.begin());
    return true;
  }
  std::string place() const override { return fmt::format("row {}", row_); }

 private:
  TypedRows rows_;
  size_t row_ = 0;
};

table::Table typed_table(const std::vector<std::string>& names, const TypedRows& rows) {
  return {
      .name = "frame", .width = names.size(), .names = names, .open = [rows](auto, const auto&) {
        return std::make_unique<HeldRows>(rows);
      }};
}

class Roles : public TextFixture {
 protected:
  static Files nodes(const std::string& table) {
    return {{"edges.csv", "from,to\n1,2\n2,3\n"}, {"nodes.tsv", table}};
  }
  static std::string labelled(const std::vector<std::string>& labels) {
    std::string table = "id\tlabel\n";
    for (size_t row = 0; row < labels.size(); ++row) {
      table += fmt::format("{}\t{}\n", row + 1, labels[row]);
    }
    return table;
  }
  // Reads `table` as one to predict on, after training on `trained`.
  std::string as_trained(const std::string& trained, const std::string& table,
                         TableOptions tables = {}) {
    const GraphSource training = open_source(write(nodes(trained)), listening());
    tables.trained_columns = training.column_names;
    tables.feature_width = training.feature_width;
    const std::string path = write(nodes(table));
    compare_column_names(path, open_source(path, listening(tables)).column_names,
                         training.column_names);
    return nodes_of(load_dataset(path, listening(tables)));
  }
};

TEST_F(Roles, AListIsAVector) {
  for (const char* form : {"[{}, {}]", "{}, {}", "[{} {} ]", "\"[{}\n {}]\"", "({}, {})", "{};{}",
                           "array([{}, {}], dtype=float32)", "[np.float64({}), np.float64({})]"}) {
    std::string table = "id\tv\tage\n";
    for (int node = 1; node <= 3; ++node) {
      table += fmt::format("{}\t{}\t9\n", node, fmt::format(fmt::runtime(form), node, -0.5));
    }
    EXPECT_EQ(nodes_of(load(nodes(table))), "1[1 -0.5 9] 2[2 -0.5 9] 3[3 -0.5 9]") << form;
  }
  EXPECT_THAT(loading(nodes("id\tv\n1\t[.5, 2]\n2\t[3]\n")), Refuses("line 3", "equally long"));
  EXPECT_THAT(loading(nodes("id\tv\n1\t[1. 2. ... 9.]\n")), Refuses("line 2", "finite"));
}

TEST_F(Roles, AVectorNamedXIsAllTheFeatures) {
  const Files files = nodes("id\tyear\tx\n1\t2001\t[1, 2]\n2\t2002\t[3, 4]\n");
  EXPECT_EQ(nodes_of(load(files)), "1[1 2] 2[3 4] 3[0 0]");
  EXPECT_THAT(notices(), HasSubstr("not used: 'year'"));
  EXPECT_EQ(nodes_of(load(files, {.feature_columns = {"none"}})), "1[] 2[] 3[]");
}

TEST_F(Roles, ListsOfSeveralLengthsAreSparseFeatures) {
  EXPECT_EQ(nodes_of(load(nodes("id\twords\tage\n1\t0,2\t7\n2\t1\t8\n3\t0,1,2\t9\n"))),
            "1[7 1 0 1] 2[8 0 1 0] 3[9 1 1 1]");
  const std::string even = "id\twords\n1\t[2]\n2\t[0]\n3\t[2]\n";
  EXPECT_EQ(nodes_of(load(nodes(even))), "1[2] 2[0] 3[2]");
  EXPECT_EQ(nodes_of(load(nodes(even), {.sparse_column = "words"})), "1[0 0 1] 2[1 0 0] 3[0 0 1]");
  EXPECT_EQ(as_trained("id\twords\n1\t[3]\n2\t[]\n", even), "1[0 0 1 0] 2[1 0 0 0] 3[0 0 1 0]");
}

TEST_F(Roles, ListsMayHoldLabelsIdsAndAttributes) {
  const Files files = {{"edges.tsv", "from\tto\tkm\n1\t2\t[1, 2.5]\n"},
                       {"nodes.tsv", "id\tshops\ty\n1\t[16777217, 4]\t[1, 1]\n2\t\t[0, 1]\n"}};
  const Dataset data = load(files, {.id_features = {"shops"}, .attribute_columns = {"km"}});
  EXPECT_THAT(data.id_features.values, ElementsAre(16777217, 4, -1, -1));
  EXPECT_THAT(data.labels.values, ElementsAre(1, 1, 0, 1));
  EXPECT_EQ(data.graph.attribute_width(), 2);
}

TEST_F(Roles, MasksAreTheSplit) {
  const std::string rows = "\n1\ta\tTrue\t0\t0\t5\n2\tb\tFalse\t1\t0\t6\n3\ta\tFalse\t0\t1\t7\n";
  for (const char* masks : {"train_mask\tval_mask\ttest_mask", "is_train\tis_valid\tis_test"}) {
    const Dataset data = load(nodes(fmt::format("id\tlabel\t{}\tx{}", masks, rows)));
    EXPECT_EQ(nodes_of(data), "1[5]a 2[6]b 3[7]a");
    EXPECT_THAT(data.splits.train, ElementsAre(0));
    EXPECT_THAT(data.splits.val, ElementsAre(1));
    EXPECT_THAT(data.splits.test, ElementsAre(2));
  }
  const Files named = nodes("id\tlabel\tp\tq\tr\tx" + rows);
  EXPECT_THAT(load(named, {.split_column = "p,r,q"}).splits.test, ElementsAre(1));
  const Files folds = nodes("id\tlabel\ttrain_mask_0\ttrain_mask_1\ttest_mask\tx" + rows);
  EXPECT_THAT(loading(folds), Refuses("same split", "--split-column"));
  EXPECT_EQ(load(folds, {.split_column = "train_mask_1,test_mask"}).features.width, 1);
}

TEST_F(Roles, AnIndexIsNoFeatureWhereverItIs) {
  EXPECT_EQ(nodes_of(load(nodes("id\tindex\tx\t__index_level_0__\n1\t0\t5\t9\n2\t1\t6\t8\n"))),
            "1[5] 2[6] 3[0]");
}

TEST_F(Roles, OneFlagSaysWhatMeansNoLabel) {
  const auto classes = [&](const std::vector<std::string>& labels,
                           const std::vector<std::string>& missing = {}) {
    return load_dataset(write(nodes(labelled(labels))), {.missing_labels = missing}).labels.names;
  };
  EXPECT_THAT(classes({"a", "b", "a", "Unknown", "NA", "?", "-1", ""}), ElementsAre("a", "b"));
  EXPECT_THAT(classes({"1", "-1.0", "0", "1", "0"}, {"none"}), ElementsAre("-1", "0", "1"));
  EXPECT_THAT(classes({"EU", "NA", "EU", "tbd", ""}, {"tbd"}), ElementsAre("EU", "NA"));
  for (const std::vector<std::string>& doubtful :
       {std::vector<std::string>{"a", "b", "None"}, {"-2", "-1", "0", "1"}, {"-1", "0", "1", ""}}) {
    EXPECT_THAT([&] { classes(doubtful); }, Refuses("may be a class", "--missing-label"));
  }
}

TEST_F(Roles, ColumnsAreFoundAgainByName) {
  const std::string trained = "who\tage\tv\n1\t7\t[1, 2]\n2\t8\t[3, 4]\n";
  const std::string expected = "1[7 1 2] 2[8 3 4] 3[0 0 0]";
  const std::string moved = "v\tzip\tAge\twho\n[1, 2]\t0\t7\t1\n[3, 4]\t0\t8\t2\n";
  EXPECT_EQ(as_trained(trained, moved), expected);
  EXPECT_EQ(as_trained(trained, moved, {.id_column = "1", .feature_columns = {"2:3"}}), expected);
  const std::string renamed = "who\tyears\tv\n1\t7\t[1, 2]\n2\t8\t[3, 4]\n";
  EXPECT_THAT([&] { as_trained(trained, renamed); }, Refuses("no column 'age'", "--feature-col"));
  EXPECT_THAT([&] { as_trained(trained, renamed, {.feature_columns = {"2:3"}}); },
              Refuses("'years'", "'age'"));
  EXPECT_EQ(as_trained(trained, renamed, {.feature_columns = {"years", "v"}}), expected);
}

TEST_F(Roles, ColumnsOfAnImportAreFoundAgainByName) {
  const auto import_of = [&](const std::vector<std::string>& order) {
    const Files files = {{"edges.csv", "from,to,km,toll\n1,2,7,0\n2,3,8,1\n"},
                         {"nodes.csv",
                          "id,a,b,time,shop,zip\n1,5,0,1700000001,3,4\n2,0,6,1700000002,5,6\n3,1,2,"
                          "1700000009,7,8\n"}};
    return store(
        open_source(write(files), listening({.feature_columns = {order[0], order[1], order[2]},
                                             .id_features = {order[3], order[4]},
                                             .attribute_columns = {order[5], order[6]}})));
  };
  const std::string trained = import_of({"a", "b", "time", "shop", "zip", "km", "toll"});
  const std::string moved = import_of({"time", "a", "b", "zip", "shop", "toll", "km"});
  const LoadOptions options = listening({.trained_columns = open_source(trained).column_names});
  const Dataset expected = load_dataset(trained);
  for (const Dataset& found :
       {load_dataset(moved, options), load_dataset(store(open_source(moved, options)))}) {
    EXPECT_TRUE(same_content(found, expected));
    EXPECT_EQ(found.feature_bases, expected.feature_bases);
    EXPECT_EQ(found.id_features.values, expected.id_features.values);
    EXPECT_TRUE(
        std::ranges::equal(found.graph.attributes().values, expected.graph.attributes().values));
  }
  EXPECT_NE(open_source(moved, options).stamp, open_source(moved).stamp);
}

TEST_F(Roles, SparseColumnsOfAnImportAreFoundAgainByName) {
  const Files files = nodes("id\ta\tb\twords\n1\t5\t0\t[90]\n2\t6\t7\t[]\n3\t0\t8\t[0, 2]\n");
  const auto import_of = [&](const std::vector<std::string>& order) {
    return store(open_source(write(files), listening({.feature_columns = order})));
  };
  const std::string trained = import_of({"a", "b", "words"});
  const Dataset found =
      load_dataset(import_of({"b", "a", "words"}),
                   {.tables = {.trained_columns = open_source(trained).column_names}});
  EXPECT_TRUE(found.features.sparse());
  EXPECT_EQ(nodes_of(found), nodes_of(load_dataset(trained)));
}

TEST_F(Roles, RangesAreClasses) {
  for (const auto& [low, high] : Files{{"(0, 10]", "(10, 20]"}, {"[0.0, 0.5)", "[0.5, 1.0)"}})
    EXPECT_THAT(load(nodes(labelled({low, high, low}))).labels.names, ElementsAre(low, high));
}

TEST_F(Roles, AYBesideAnXMayBeACoordinate) {
  const auto with = [](const std::string& name) {
    return nodes("id\tx\ty\t" + name + "\n1\t0\t3\ta\n2\t1\t4\tb\n3\t2\t3\tb\n");
  };
  EXPECT_THAT(loading(with("role")), Refuses("'y'", "'role'", "--label-column"));
  EXPECT_EQ(nodes_of(load(with("role"), {.label_column = "role"})), "1[0 3]a 2[1 4]b 3[2 3]b");
  EXPECT_EQ(nodes_of(load(with("category"))), "1[0 3]a 2[1 4]b 3[2 3]b");
  Files files = nodes("id\tx\ty\n1\t0\t3\n2\t1\t4\n3\t2\t3\n");
  EXPECT_EQ(nodes_of(load(files)), "1[0]3 2[1]4 3[2]3");
  files["labels.tsv"] = labelled({"a", "b", "b"});
  EXPECT_EQ(nodes_of(load(files)), "1[0 3]a 2[1 4]b 3[2 3]b");
  EXPECT_EQ(nodes_of(load(nodes("id\tx\tz\ty\n1\t4\t3\t0\n2\t5\t4\t1\n"))),
            "1[4 3]0 2[5 4]1 3[0 0]");
}

TEST_F(Roles, AnIndexIsNoIdOfEdgesThatHaveWords) {
  const Files files = {{"edges.csv", "from,to\nann,bo\nbo,cy\n"},
                       {"nodes.csv", ",plan,account,age\n0,big,cy,7\n1,big,ann,8\n2,free,bo,9\n"}};
  EXPECT_EQ(nodes_of(load(files)), "ann[8] bo[9] cy[7]");
}

TEST_F(Roles, EdgesAreReadAsTheTrainingGraphsWere) {
  const Files files = {{"edges.csv", "payee,weight,payer\n2,0.5,1\n"}};
  const ColumnNames trained = {
      {"source-column", {"payer"}}, {"target-column", {"payee"}}, {"weight-column", {}}};
  EXPECT_EQ(edges_of(load(files, {.trained_columns = trained})), "1>2");
}

TEST_F(Roles, EveryFileOfAFolderIsUsedOrNamed) {
  const Dataset data = load({{"g.edges", "1,2\n2,3\n"},
                             {"g.feat", "1 0 0\n2 1 3\n3 0 2\n"},
                             {"g.node_labels", "1,5\n2,6\n3,5\n"},
                             {"g.gml", ""},
                             {"notes/today.txt", ""},
                             {"README", ""}});
  EXPECT_EQ(nodes_of(data), "1[0 0]5 2[1 3]6 3[0 2]5");
  EXPECT_THAT(notices(), HasSubstr("not used: g.gml, notes\n"));
}

TEST_F(Roles, FilesOfOtherNamesAreNoPartsOfOneTable) {
  EXPECT_EQ(edges_of(load({{"part-0.csv", "1,2\n"}, {"part-1.csv", "2,3\n"}})), "1>2 2>3");
  EXPECT_THAT(loading({{"pairs.csv", "1,2\n"}, {"kinds.csv", "2,3\n"}}),
              Refuses("no known format"));
}

TEST_F(Roles, TypedCellsMeanWhatTheirTextWould) {
  using namespace std::string_view_literals;
  const std::vector<float> vector = {0.5, 2};
  const std::span<const float> list = vector;
  const auto first = typed_table({"id", "x", "v", "label"}, {{1.0, true, list, "a"sv}});
  const auto second = typed_table({"label", "v", "x", "id"},
                                  {{"b"sv, list, "2.5"sv, int64_t{2}}, {{}, list, -3.0F, " 3"sv}});
  const table::GivenTables given{
      .edges = typed_table({"to", "from"}, {{int64_t{2}, "1"sv}, {int64_t{3}, 2.0F}}),
      .features = table::concatenate("parts", {{first, {{"k", "4"}}}, {second, {{"k", "4"}}}})};
  const GraphSource source = open_source(
      [&](const LoadOptions& options) { return table::read_tables("", given, options); },
      listening());
  EXPECT_EQ(nodes_of(load_dataset(store(source))), "1[1 0.5 2 4]a 2[2.5 0.5 2 4]b 3[-3 0.5 2 4]");
  EXPECT_EQ(source.origin, "");
  EXPECT_THAT([&] { table::concatenate("parts", {{first}, {*given.edges}}); },
              Refuses("other columns"));
  const table::GivenTables gap{.edges = typed_table({"from", "to"}, {{int64_t{1}, {}}})};
  EXPECT_THAT([&] { table::read_tables("", gap, {}); }, Refuses("row 1", "empty"));
}

using UnnamedTraining = TextFixture;

TEST_F(UnnamedTraining, NeedsTheOrderOfAnotherGraphsColumns) {
  const auto table = [](const std::string& names) {
    return Files{{"edges.csv", "from,to\n0,1\n"},
                 {"nodes.csv", "id," + names + ",label\n0,1,2,elm\n1,3,4,oak\n"}};
  };
  EXPECT_THAT(loading(table("pay,age"), {.follows_training = true}),
              Refuses("order of 'pay', 'age'", "--feature-columns"));
  EXPECT_THAT(loading(table("f1,f0"), {.follows_training = true}), Refuses("--feature-columns"));
  EXPECT_EQ(nodes_of(load(table("f0,f1"), {.follows_training = true})), "0[1 2]elm 1[3 4]oak");
  EXPECT_EQ(nodes_of(load(table("pay,age"),
                          {.feature_columns = {"age", "pay"}, .follows_training = true})),
            "0[2 1]elm 1[4 3]oak");

  const Dataset named = load(table("pay,age"));
  save_npy_folder(named, folder() / "arrays");
  EXPECT_THAT([&] { load_dataset(folder() / "arrays", {.val_data = write(table("age,pay"))}); },
              Refuses("--feature-columns"));
}

}  // namespace
}  // namespace hindsight::test
