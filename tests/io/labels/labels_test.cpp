#include <cmath>
#include <functional>

#include <hindsight/io/generators.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/loading/formats.h>
#include <hindsight/io/stored/import.h>
#include <hindsight/tests/io/node_arrays.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

using ArrayLabelsTest = NodeArraysFixture;

TEST_F(ArrayLabelsTest, MinusOneAndOneAreTwoClasses) {
  put_labels([](int node) { return node % 2 == 0 ? -1 : 1; });
  const Labels labels = load().labels;
  EXPECT_THAT(labels.names, ElementsAre("-1", "1"));
  EXPECT_THAT(class_sizes(labels), ElementsAre(kNodes / 2, kNodes / 2));
}

TEST_F(ArrayLabelsTest, MinusOneInASeparateGraphMeansWhatItDoesInTraining) {
  put_labels([](int node) { return (node % 3) - 1; });
  put_graph("val/");
  put<float>("val/x", {1, 2, 3, 4, 5}, {5, 1});
  put("val/y", {1, -1, 1, -1, -1});
  put_features(1, [](int node, int) { return node; });
  const Dataset data = load();
  EXPECT_EQ(data.labels.num_classes, 2);
  EXPECT_THAT(data.val_data->labels.values, ElementsAre(1, -1, 1, -1, -1));
}

TEST_F(ArrayLabelsTest, TheFlagSaysWhatMeansNoLabel) {
  put_labels([](int node) { return (node % 3) - 1; });
  EXPECT_THAT(class_sizes(load().labels), ElementsAre(100, 100));
  EXPECT_THAT(load({.missing_labels = {"none"}}).labels.names, ElementsAre("-1", "0", "1"));
  EXPECT_THAT(load({.missing_labels = {"-1"}}).labels.names, ElementsAre());

  put_labels([](int node) { return node % 3; });
  const Labels without_zero = load({.missing_labels = {"0"}}).labels;
  EXPECT_THAT(without_zero.names, ElementsAre("1", "2"));
  EXPECT_FALSE(without_zero.labeled(0));

  put_labels([](int node) { return node % 3 == 2 ? 255 : node % 3; });
  EXPECT_THAT(class_sizes(load({.missing_labels = {"255"}}).labels), ElementsAre(100, 100));
}

TEST_F(ArrayLabelsTest, AnUnsignedMinusOneMeansNoLabel) {
  for (const double marker : {255.0, 65535.0, 4294967295.0}) {
    put_labels([=](int node) { return node % 3 == 2 ? marker : node % 3; });
    EXPECT_THAT(class_sizes(load().labels), ElementsAre(100, 100)) << marker;
  }
  put_labels([](int node) { return node % 3 == 2 ? 255 : node % 3; });
  EXPECT_EQ(load({.missing_labels = {"none"}}).labels.values[2], 255);
  EXPECT_EQ(load({.data_rules = 1}).labels.values[2], 255);
  put_labels([](int node) { return node % 256; });
  EXPECT_EQ(load({.labels_are_classes = true}).labels.values[255], 255);
  put_labels([](int node) { return 255 * (node % 2); });
  EXPECT_EQ(load().labels.values[1], 255);
  put_labels([](int node) { return node % 3 == 2 ? 99 : node % 3; });
  EXPECT_THAT(loading(), Refuses("far above", "--missing-label 99"));
}

TEST_F(ArrayLabelsTest, RowNumbersBesideSortedLabelsAreRefused) {
  put_labels([](int node) { return node / 100; });
  for (const int step : {1, -7}) {
    put_features(2, [=](int node, int column) { return column == 0 ? node % 7 : step * node; });
    EXPECT_THAT(loading(), Refuses("column 1 numbers the rows", "--allow-label-copy"));
  }
  EXPECT_EQ(load({.allow_label_copy = true}).features.width, 2);
  put_features(1, [](int node, int) { return node + 0.5; });
  EXPECT_EQ(load().features.width, 1);
}

TEST_F(ArrayLabelsTest, IsTestIsAMaskAsInATable) {
  std::vector<int64_t> mask(kNodes);
  mask[7] = mask[8] = 1;
  put("is_test", mask);
  EXPECT_THAT(load().splits.test, ElementsAre(7, 8));
  EXPECT_EQ(load({.data_rules = 1}).splits.test.size(), kNodes / 5);
}

TEST_F(ArrayLabelsTest, TheTrainingGraphIsNoSeparateGraph) {
  put_features(2, [](int node, int column) { return (node + column) % 7; });
  const std::string own = folder().path().string();
  const ScratchFolder stored;
  write_dataset(open_source(own), stored.path(), {});
  const std::string copy = stored.path().string();
  for (const LoadOptions& options :
       {LoadOptions{.val_data = own}, {.test_data = own}, {.val_data = copy}}) {
    EXPECT_THAT(loading(options), Refuses("training graph again", "--allow-split-overlap"));
  }
  EXPECT_TRUE(load({.val_data = own, .allow_split_overlap = true}).val_data);
  EXPECT_TRUE(load({.val_data = own, .data_rules = 1}).val_data);
  put_features(2, [](int node, int column) { return (node + column) % 5; });
  EXPECT_TRUE(load({.val_data = copy}).val_data);
}

TEST_F(ArrayLabelsTest, TheFlagHoldsForAStoredDataset) {
  put_labels([](int node) { return node % 3; });
  const ScratchFolder stored;
  write_dataset(open_source(folder().path().string()), stored.path(), {});
  const Dataset data = load_dataset(stored.path().string(), {.missing_labels = {"1"}});
  EXPECT_THAT(data.labels.names, ElementsAre("0", "2"));
  EXPECT_EQ(data.splits.train.size(), 120);
}

TEST_F(ArrayLabelsTest, AreNotReadBeyondTheBudget) {
  constexpr int64_t kColumns = 1 << 14;
  put<uint8_t>("y", std::vector<uint8_t>(kNodes * kColumns, 7), {kNodes, kColumns});
  EXPECT_THAT([&] { load({.memory = 1 << 20}); }, Refuses("too little for", "y.npy"));
}

TEST_F(ArrayLabelsTest, OneClassIsRefused) {
  put_labels([](int node) { return node % 2 == 0 ? std::nan("") : 1; });
  EXPECT_THAT(loading(), Refuses("only one class is labelled: all 150 labelled nodes are '1'"));
  put("y", std::vector<int64_t>(int64_t{2} * kNodes, 1), {kNodes, 2});
  EXPECT_THAT(loading(), Refuses("only one class is labelled"));
}

TEST_F(ArrayLabelsTest, QuantitiesAreRefusedUnlessTheyAreDeclaredClasses) {
  const std::vector<std::function<double(int)>> quantities{
      [](int node) { return 18 + (node % 50); }, [](int node) { return (node % 40) * (node % 40); },
      [](int node) { return 0.5 + (node % 20); }};
  for (const auto& quantity : quantities) {
    put_labels(quantity);
    EXPECT_THAT(loading(), Refuses("no quantities yet"));
    EXPECT_THAT(loading(), Refuses("--labels-are-classes"));
    const Labels labels = load({.labels_are_classes = true}).labels;
    EXPECT_EQ(labels.names.at(labels.values[7]), fmt::to_string(quantity(7)));
  }
}

TEST_F(ArrayLabelsTest, PercentagesAndCountsAreQuantities) {
  put_labels([](int node) { return node % 101; });
  EXPECT_THAT(loading(), Refuses("look like a quantity"));
  // So few nodes have each value that the histogram is ragged.
  put_labels([](int node) { return (node * node / 7 % 23) + (node * 37 / 5 % 29); });
  EXPECT_THAT(loading(), Refuses("look like a quantity"));
  // The sum of two dice, and a count with a long tail.
  put_labels([](int node) { return (node % 8) + (node / 8 % 8); });
  EXPECT_THAT(loading(), Refuses("look like a quantity"));
  put_labels([](int node) {
    return node == 0 ? 11 : std::floor(-3 * std::log((node + 0.5) / kNodes)) + (node % 2);
  });
  EXPECT_THAT(loading(), Refuses("look like a quantity"));
}

TEST_F(ArrayLabelsTest, ClassesOfUnequalSizesAreNoQuantity) {
  for (const int step : {1, 7}) {
    // Class k has 2k + 1 nodes, before the classes are renumbered by `step`.
    put_labels(
        [=](int node) { return step * std::min(static_cast<int>(std::sqrt(node)), 16) % 17; });
    EXPECT_EQ(load().labels.num_classes, 17);
  }
}

TEST_F(ArrayLabelsTest, ClassesOfGeneratedGraphsAreNoQuantity) {
  for (NodeId nodes = 400; nodes < 20'000; nodes = nodes * 5 / 4) {
    GraphSource graph = as_source(generate_sbm({.nodes = nodes, .features = 1}));
    EXPECT_NO_THROW(require_classes(std::array{&graph}, {})) << nodes;
  }
}

TEST_F(ArrayLabelsTest, ManyClassesAndAFewCodesAreNoQuantity) {
  put_labels([](int node) { return 1 + (node % 47); });
  EXPECT_EQ(load().labels.num_classes, 48);
  put_labels([](int node) { return 100 * (node % 5); });
  EXPECT_EQ(load().labels.values[3], 300);
}

TEST_F(ArrayLabelsTest, NamesAndQuantitiesInATableAreRefused) {
  const ScratchFolder tables;
  write_bytes(tables / "edges.csv", "source,target\n0,1\n");
  const auto loading_labels = [&](std::string_view form, int rows, int values) {
    std::string text = "id,label\n";
    for (int row = 0; row < rows; ++row) text += fmt::format(fmt::runtime(form), row, row % values);
    write_bytes(tables / "nodes.csv", text);
    return [&] { load_dataset(tables.path().string()); };
  };
  EXPECT_THAT(loading_labels("{0},person {1}\n", 12, 12), Refuses("look like names"));
  EXPECT_THAT(loading_labels("{0},{1}.5\n", 100, 20), Refuses("look like a quantity"));
}

TEST_F(ArrayLabelsTest, OneHotLabelsAreClasses) {
  std::vector<int64_t> y(int64_t{3} * kNodes);
  for (int64_t node = 0; node < kNodes; ++node) y[(3 * node) + (node % 3)] = 1;
  put("y", y, {kNodes, 3});
  const Labels labels = load().labels;
  EXPECT_FALSE(labels.multi_label);
  EXPECT_EQ(labels.values[5], 2);
  y[1] = 1;
  put("y", y, {kNodes, 3});
  EXPECT_TRUE(load().labels.multi_label);
}

TEST_F(ArrayLabelsTest, ACopyOfTheLabelIsRefusedInAnyCoding) {
  // Sorted by class, and wide enough to come in several pieces.
  const auto class_of = [](int node) { return node / 100; };
  put_labels(class_of);
  const auto with = [&](const std::function<double(int, int)>& last_columns) {
    put_features(503, [&](int node, int column) {
      return column < 500 ? (node * 7 + column) % 11 : last_columns(class_of(node), column - 500);
    });
    return loading();
  };
  EXPECT_THAT(with([](int label, int column) { return column == 1 ? label : 4; }),
              Refuses("feature column 501 is a copy of the label"));
  EXPECT_THAT(with([](int label, int column) { return column == 0 ? 0.5 - (label + 1) % 3 : 0; }),
              Refuses("feature column 500 is a copy"));
  EXPECT_THAT(with([](int label, int column) { return label == column ? 1 : 0; }),
              Refuses("feature columns 500, 501, 502 are a copy"));
  EXPECT_THAT(with([](int label, int column) { return label == column + 1 ? 1 : 0; }),
              Refuses("--allow-label-copy"));
  EXPECT_NO_THROW(load({.allow_label_copy = true}));
}

TEST_F(ArrayLabelsTest, ACopyOfOneOfSeveralLabelsIsRefused) {
  std::vector<int64_t> y;
  for (int node = 0; node < kNodes; ++node) y.insert(y.end(), {node % 2, node % 3 / 2});
  put("y", y, {kNodes, 2});
  put_features(2, [](int node, int column) { return column == 0 ? node : node % 3 / 2; });
  EXPECT_THAT(loading(), Refuses("feature column 1 is a copy of the label '1'"));
}

TEST_F(ArrayLabelsTest, FeaturesThatOnlyHelpAreNoCopy) {
  put_labels([](int node) { return node % 3; });
  // As in CLUSTER, a few nodes show their class.
  put_features(3, [](int node, int column) { return node < 30 && node % 3 == column ? 1 : 0; });
  EXPECT_NO_THROW(load());
  put_features(9, [](int node, int column) { return node % 9 == column ? 1 : 0; });
  EXPECT_NO_THROW(load());
  put_features(1, [](int node, int) { return node % 20 == 0 ? 7 : node % 3; });
  EXPECT_NO_THROW(load());
  // A sign that all of a rare class show, and as many others.
  put_labels([](int node) { return node % 60 == 0 ? 1 : 0; });
  put_features(1, [](int node, int) { return node % 30 == 0 ? 1 : 0; });
  EXPECT_NO_THROW(load());
}

TEST_F(ArrayLabelsTest, ACopyWithAFewMistakesIsRefused) {
  put_labels([](int node) { return node % 3; });
  for (const int wrong : {0, 4, kNodes - 1}) {
    const auto copy = [=](int node) { return (node + (node == wrong ? 1 : 0)) % 3; };
    put_features(2, [&](int node, int column) { return column == 0 ? node % 7 : copy(node); });
    EXPECT_THAT(loading(), Refuses("feature column 1 is a copy")) << wrong;
    put_features(3, [&](int node, int column) { return copy(node) == column ? 1 : 0; });
    EXPECT_THAT(loading(), Refuses("feature columns 0, 1, 2 are a copy")) << wrong;
  }
}

TEST_F(ArrayLabelsTest, ACopyAmongIdFeaturesIsRefused) {
  put_labels([](int node) { return node % 3; });
  const auto put_ids = [&](int values) {
    std::vector<int64_t> ids;
    for (int node = 0; node < kNodes; ++node)
      ids.insert(ids.end(), {node % 7, (int64_t{1} << 40) + (node % values)});
    put("x_ids", ids, {kNodes, 2});
  };
  put_ids(3);
  EXPECT_THAT(loading(), Refuses("column 1 of the id features is a copy", "--allow-label-copy"));
  put_ids(30);
  EXPECT_NO_THROW(load());
}

TEST_F(ArrayLabelsTest, HonestFeaturesAreSearchedOnlyInTheirFirstPiece) {
  int pieces = 0;
  const auto read = [&](const LoadOptions&) {
    const auto features = [&](const TakeFeatures& take) {
      for (NodeId first = 0; first < 40; first += 4, ++pieces)
        take(ids_in({first, first + 4}), {.width = 1, .values = {1, 3, 2, 4}});
    };
    Source source{.graph = {.num_nodes = 40, .features = features, .feature_width = 1}};
    source.graph.labels.num_classes = 2;
    for (int node = 0; node < 40; ++node) source.graph.labels.values.push_back(node % 2);
    return source;
  };
  open_source(SourceReader(read), {});
  EXPECT_EQ(pieces, 0);
}

TEST_F(ArrayLabelsTest, TheFirstReleasesRulesRefuseNothingNew) {
  put_labels([](int node) { return node % 2 == 0 ? -1 : 1; });
  EXPECT_THAT(class_sizes(load({.data_rules = 1}).labels), ElementsAre(0, kNodes / 2));
  EXPECT_THAT(notices(), HasSubstr("no training node has class 0"));
  EXPECT_THAT(loading({.data_rules = 3}), Refuses("data-rules"));
}

TEST_F(ArrayLabelsTest, TheChecksumFollowsLabelsAndSplits) {
  const auto checksum = [&](uint64_t seed) {
    return labels_checksum(open_source(folder().path().string(), {.split_seed = seed}));
  };
  put_labels([](int node) { return node % 3; });
  const std::string first = checksum(0);
  EXPECT_EQ(checksum(0), first);
  EXPECT_NE(checksum(1), first);
  put_labels([](int node) { return (node + 1) % 3; });
  EXPECT_NE(checksum(0), first);
}

}  // namespace
}  // namespace hindsight::test
