#include <hindsight/tests/io/table/table_support.h>

// What a node table's columns are taken for when their names do not tell.

namespace hindsight::test {
namespace {

class NodeColumnsOfAnyName : public TextFixture {
 protected:
  static Files graph(const std::string& header, const std::function<std::string(int)>& cells) {
    const auto node = [&](int row) { return fmt::format("n{},{},{}", row, row % 7, cells(row)); };
    const auto edge = [](int row) { return fmt::format("n{},n{}", row, (row + 1) % 200); };
    return {{"nodes.csv", "id,size," + header + '\n' + many_rows(node)},
            {"edges.csv", "from,to\n" + many_rows(edge)}};
  }
};

TEST_F(NodeColumnsOfAnyName, RowNumbersAreNoFeature) {
  const auto width = [&](const std::string& name, int first, int step) {
    const auto cells = [=](int row) {
      return fmt::format("{},{}", first + (step * row % 200), row % 2);
    };
    return load(graph(name + ",label", cells)).features.width;
  };
  EXPECT_EQ(width("position", 0, 1), 1);
  EXPECT_THAT([&] { width("rank", 1, 1); }, Refuses("'rank'", "--feature-columns"));
  EXPECT_THAT([&] { width("rank", 0, 7); }, Refuses("'rank'", "--feature-columns"));
  EXPECT_EQ(width("row_nr", 1000, 7), 1);
  EXPECT_EQ(width("_c0", 1000, 7), 1);
  EXPECT_EQ(width("position", 1000, 7), 2);
  EXPECT_EQ(width("position", 0, 2), 2);
}

TEST_F(NodeColumnsOfAnyName, ASplitIsTheUsersOwn) {
  const auto part = [](int row) {
    return std::array{"train", "validation", "test", "test"}.at(row % 4);
  };
  const auto masks = [](int row) {
    return fmt::format("{},{},{},{}", row % 3, row % 4 == 0, row % 4 == 1, row % 4 > 1);
  };
  for (const Files& files :
       {graph("label,partition", [&](int row) { return fmt::format("{},{}", row % 3, part(row)); }),
        graph("label,in_train,in_dev,in_test", masks),
        graph("label,train_set,validation_set,test_set", masks)}) {
    const Dataset data = load(files);
    EXPECT_EQ(data.features.width, 1);
    EXPECT_EQ(data.splits.train.size(), 50);
    EXPECT_EQ(data.splits.test.size(), 100);
  }
  const auto folds = [&](int row) {
    return fmt::format("{},{},{}", row % 3, part(row), part(row + 1));
  };
  EXPECT_THAT(loading(graph("label,fold_a,fold_b", folds)), Refuses("--split-column"));
}

class UsersSplit : public NodeColumnsOfAnyName {
 protected:
  // The rows take the `cells` in equal runs, as in a sorted table.
  static Files in_runs(const std::string& header, const std::vector<std::string>& cells) {
    return graph("label," + header, [&](int row) {
      return fmt::format("{},{}", row % 3, cells.at(row * cells.size() / 200));
    });
  }
  std::string sizes(const Files& files, const std::string& flag = "") {
    const Dataset data = load(files, {.split_column = flag});
    return fmt::format("{}/{}/{} of {}", data.splits.train.size(), data.splits.val.size(),
                       data.splits.test.size(), data.features.width);
  }
};

TEST_F(UsersSplit, NeedsNoMaskForTraining) {
  EXPECT_EQ(sizes(in_runs("is_val,is_test", {"0,0", "0,0", "1,0", "0,1"})), "100/50/50 of 1");
  EXPECT_EQ(sizes(in_runs("valid,test", {"0,0", "0,0", "1.0,0", "0,1"})), "100/50/50 of 1");
  const Files lone = in_runs("is_test", {"False", "False", "False", "True"});
  EXPECT_EQ(sizes(lone), "150/0/50 of 1");
  EXPECT_EQ(load_dataset(write(lone), {.data_rules = 1}).features.width, 2);

  const Files doubtful = in_runs("is_valid", {"0", "0", "0", "1"});
  EXPECT_THAT(loading(doubtful), Refuses("'is_valid'", "--split-column none"));
  EXPECT_EQ(sizes(doubtful, "is_valid"), "150/50/0 of 1");
  EXPECT_EQ(sizes(doubtful, "none"), "120/40/40 of 2");
}

TEST_F(UsersSplit, MayHaveOtherWords) {
  for (const std::string name : {"split", "part"}) {
    EXPECT_EQ(sizes(in_runs(name, {"unlabeled", "unlabeled", "train", "val", "test"})),
              "40/40/40 of 1");
    EXPECT_EQ(sizes(in_runs(name, {"", "", "train", "test"})), "50/0/50 of 1");
    EXPECT_EQ(sizes(in_runs(name, {"train", "eval", "test", "test"})), "50/50/100 of 1");
    EXPECT_EQ(sizes(in_runs(name, {"train", "holdout"})), "100/0/100 of 1");
    EXPECT_EQ(sizes(in_runs(name, {"train", "holdout", "test", "test"})), "50/50/100 of 1");
    EXPECT_THAT(loading(in_runs(name, {"train", "calib", "test"})),
                Refuses("'calib'", "--split-column " + name + "=TRAIN,VAL,TEST"));
    EXPECT_THAT(loading(in_runs(name, {"train", "val", "test", "holdout"})),
                Refuses("more than two", "--split-column"));
  }
  EXPECT_EQ(sizes(in_runs("travels_by", {"train", "bus", "car"})), "120/40/40 of 1");
}

TEST_F(UsersSplit, TakesTheValuesThatTheFlagNames) {
  const Files numbered = in_runs("split", {"0", "0", "1.0", "2", "9"});
  EXPECT_THAT(loading(numbered), Refuses("split=TRAIN,VAL,TEST", "--split-column none"));
  EXPECT_EQ(sizes(numbered, "split=0,1,2"), "80/40/40 of 1");
  EXPECT_EQ(sizes(numbered, "split=2,,0"), "40/0/80 of 1");
  EXPECT_EQ(sizes(numbered, "none"), "120/40/40 of 1");
  EXPECT_THAT(loading(numbered, {.split_column = "split=0,1,3"}), Refuses("no row", "'3'"));
}

TEST_F(NodeColumnsOfAnyName, ASerialNumberOfRowsSortedByLabelIsRefused) {
  const auto rising = [&](int64_t first, int run, const std::string& name = "ref") {
    return graph(name + ",label", [=](int row) {
      return fmt::format("{},{}", first + (int64_t{37} * row) + (row % 5), row / run % 2);
    });
  };
  EXPECT_THAT(loading(rising(1000, 100)), Refuses("'ref' numbers the rows", "--feature-columns"));
  EXPECT_THAT(loading(rising(40'000'000'000, 100)), Refuses("'ref' numbers the rows"));
  EXPECT_THAT(loading(rising(1'700'000'000, 100, "order_no")), Refuses("numbers the rows"));
  EXPECT_EQ(load(rising(1000, 1)).features.width, 2);
  EXPECT_EQ(load(rising(1'700'000'000, 100)).features.width, 2);
  EXPECT_EQ(load(rising(1'700'000'000'000, 100)).features.width, 2);
}

TEST_F(NodeColumnsOfAnyName, SomeFeatureMustBeLeft) {
  const auto only = [](const std::string& cell) {
    const auto node = [&](int row) {
      return fmt::format("{},{},{}", row, fmt::format(fmt::runtime(cell), row), row % 2);
    };
    return Files{{"nodes.csv", "id,about,label\n" + many_rows(node)}, {"edges.csv", "0,1\n"}};
  };
  for (const std::string cell : {"<struct>", "{{'age': {}}}", "${}.50", "red"}) {
    EXPECT_THAT(loading(only(cell)), Refuses("'about'", "--feature-columns none")) << cell;
    EXPECT_EQ(load(only(cell), {.feature_columns = {"none"}}).features.width, 0);
  }
  EXPECT_EQ(load(only("Tree {}")).features.width, 0);
}

TEST_F(NodeColumnsOfAnyName, CodesKeepTheirDecimals) {
  const auto labelled = [&](const std::vector<std::string>& labels) {
    return write(graph("label", [&](int row) { return labels.at(row % labels.size()); }));
  };
  using Names = std::vector<std::string>;
  for (const Names& codes :
       {Names{"250", "250.0", "250.00", "V45.8"}, Names{"250", "250.0", "401.9"}}) {
    EXPECT_EQ(load_dataset(labelled(codes), {.labels_are_classes = true}).labels.names, codes);
  }
  const std::string mixed = labelled({"250", "250.0", "V45.8"});
  EXPECT_THAT([&] { load_dataset(mixed); }, Refuses("two spellings", "--labels-are-classes"));
  EXPECT_EQ(load_dataset(mixed, {.data_rules = 1}).labels.num_classes, 2);
  EXPECT_EQ(load_dataset(labelled({"5", "5.0", "6.0", "unknown"}), {.labels_are_classes = true})
                .labels.names,
            (Names{"5", "6"}));
}

TEST_F(NodeColumnsOfAnyName, ListsAndPricesAreNoClasses) {
  for (const std::string both : {"elm;oak", R"("['elm', 'oak']")"}) {
    const auto label = [&](int row) {
      return std::array<std::string, 3>{"elm", "oak", both}.at(row % 3);
    };
    EXPECT_THAT(loading(graph("label", label)), Refuses("lists of names")) << both;
  }
  const auto price = [](int row) { return fmt::format("${}", 10 + (row % 40)); };
  EXPECT_THAT(loading(graph("label", price)), Refuses("quantity"));
}

}  // namespace
}  // namespace hindsight::test
