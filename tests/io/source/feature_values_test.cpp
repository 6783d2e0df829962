#include <hindsight/io/load.h>
#include <hindsight/io/source/feature_moments.h>
#include <hindsight/io/stored/import.h>
#include <hindsight/tests/io/node_arrays.h>

namespace hindsight::test {
namespace {

using FeatureValuesTest = NodeArraysFixture;

constexpr int64_t kUnixTime = 1'700'000'000;

double true_value(const Dataset& data, NodeId node, int column) {
  return data.feature_bases.at(column) + row_of(data, node)[column];
}

TEST_F(FeatureValuesTest, UnixTimesKeepTheirSecondsThroughAnImportAndASave) {
  put_features<int64_t>(2, [](int node, int column) { return (column * kUnixTime) + node; });
  const Dataset data = load();
  const ScratchFolder stored;
  const ScratchFolder saved;
  write_dataset(open_source(folder().path().string()), stored.path(), {});
  save_npy_folder(data, saved / "graph");
  for (const Dataset& copy :
       {data, load_dataset(stored.path().string()), load_dataset((saved / "graph").string())}) {
    EXPECT_EQ(copy.feature_bases.at(0), 0);
    for (NodeId node = 0; node < kNodes; ++node)
      EXPECT_EQ(true_value(copy, node, 1), kUnixTime + node);
  }
  EXPECT_THAT([&] { load_dataset(stored.path().string(), {.normalize_features = true}); },
              Refuses("import its source again with --normalize-features"));
}

TEST_F(FeatureValuesTest, OrdinaryAndNormalisedColumnsHaveNoBase) {
  put_features(3, [](int node, int column) { return column == 0 ? 1 : 50'000.5 * column + node; });
  EXPECT_TRUE(load().feature_bases.empty());
  put_features(1, [](int node, int) { return static_cast<double>(kUnixTime + node); });
  EXPECT_TRUE(load({.normalize_features = true}).feature_bases.empty());
  EXPECT_TRUE(load({.data_rules = 1}).feature_bases.empty());
}

TEST_F(FeatureValuesTest, MomentsAreExactBesideALargeMeanAndAlikeWhenSparse) {
  const Features dense{.width = 2, .values = {1e7, 0, 1e7 + 1, 6, 1e7 + 2, 0}};
  for (const Features& rows : {dense, to_sparse(dense)}) {
    MomentsTally tally(2);
    tally.add(rows);
    const std::vector<ColumnMoments> columns = tally.finish();
    EXPECT_EQ(columns[0].among(3).mean, 1e7 + 1);
    EXPECT_EQ(columns[0].among(3).squares, 2);
    EXPECT_EQ(columns[1].count, 1);
    EXPECT_DOUBLE_EQ(columns[1].among(3).mean, 2);
    EXPECT_DOUBLE_EQ(columns[1].among(3).squares, 24);
  }
}

TEST_F(FeatureValuesTest, AnImportKeepsTheMomentsAndTheNodesWithoutARow) {
  put_features(1, [](int node, int) { return node < 2 ? 0 : 5 + (node % 4 / 2 * 2); });
  Dataset data = load();
  data.rowless = {0, 1};
  data.labels.ranked = true;
  const ScratchFolder stored;
  write_dataset(as_source(data), stored.path(), {});
  const Dataset copy = load_dataset(stored.path().string());
  EXPECT_EQ(copy.rowless, data.rowless);
  EXPECT_TRUE(copy.labels.ranked);
  const StoredDataset opened(stored.path(), std::make_shared<Disk>());
  EXPECT_EQ(opened.feature_moments().at(0).count, kNodes - 2);
  EXPECT_NEAR(opened.feature_moments().at(0).mean, 6, 0.01);
}

}  // namespace
}  // namespace hindsight::test
