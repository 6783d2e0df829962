#include <cmath>
#include <functional>
#include <memory>

#include <hindsight/io/dataset.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

Dataset three_nodes() {
  return {.name = "three",
          .graph = Graph({0, 1, 2, 2}, {1, 0}),
          .features = {.width = 2, .values = {1, 2, 3, 4, 5, 6}},
          .labels = {.num_classes = 2, .values = {0, 1, Labels::kUnlabeled}},
          .splits = {.train = {0, 1}}};
}

auto validating(const std::function<void(Dataset&)>& change) {
  Dataset data = three_nodes();
  change(data);
  return [data] { validate(data); };
}

TEST(Validate, AcceptsADatasetWithOrWithoutItsOptionalParts) {
  EXPECT_NO_THROW(validate(three_nodes()));
  EXPECT_NO_THROW(validate({.graph = three_nodes().graph}));
}

TEST(Validate, RefusesPartsThatDisagreeInSize) {
  EXPECT_THAT(validating([](Dataset& data) { data.features.values.pop_back(); }),
              Refuses("three", "5 feature values", "3 nodes"));
  EXPECT_THAT(validating([](Dataset& data) { data.labels.values.pop_back(); }),
              Refuses("2 label values"));
  EXPECT_THAT(validating([](Dataset& data) { data.user_ids = {0}; }), Refuses("1 user ids"));
}

TEST(Validate, NamesANodeByTheUsersId) {
  EXPECT_THAT(validating([](Dataset& data) {
                data.user_ids = {2, 0, 1};
                data.features.values[1] = NAN;
              }),
              Refuses("node 2", "nan", "column 1"));
  EXPECT_THAT(validating([](Dataset& data) {
                data.user_ids = {2, 0, 1};
                data.graph = Graph({0, 1, 2, 2}, {1, 0}, {1, INFINITY});
              }),
              Refuses("from node 2 to node 0", "inf"));
}

TEST(Validate, ChecksSparseFeatures) {
  const auto with = [](const std::vector<EdgeId>& offsets, const std::vector<int32_t>& columns,
                       float last) {
    return validating([&](Dataset& data) { data.features = {4, {1, last}, offsets, columns}; });
  };
  EXPECT_NO_THROW(with({0, 0, 0, 2}, {1, 3}, 1)());
  EXPECT_THAT(with({0, 0, 0, 2}, {1, 3}, NAN), Refuses("node 2", "column 3"));
  EXPECT_THAT(with({0, 0, 0, 2}, {1, 4}, 1), Refuses("node 2", "column 4"));
  EXPECT_THAT(with({0, 0, 0, 2}, {1, 1}, 1), Refuses("columns must rise"));
  EXPECT_THAT(with({0, 3, 0, 2}, {1, 3}, 1), Refuses("offsets"));
  EXPECT_THAT(with({0, 2}, {1, 3}, 1), Refuses("1 feature rows"));
}

TEST(Validate, ChecksLabelsAndSplits) {
  EXPECT_THAT(validating([](Dataset& data) { data.labels.values[1] = 2; }),
              Refuses("node 1", "label 2"));
  EXPECT_THAT(validating([](Dataset& data) { data.labels = {2, true, {0, 1, 1, -1, 0, 0}}; }),
              Refuses("node 1", "some classes only"));
  EXPECT_THAT(validating([](Dataset& data) { data.splits.val = {3}; }),
              Refuses("validation", "node 3"));
  EXPECT_THAT(validating([](Dataset& data) { data.splits.test = {2}; }),
              Refuses("test", "node 2", "no label"));
  EXPECT_THAT(validating([](Dataset& data) { data.splits.train = {1, 0}; }), Refuses("sort"));
}

TEST(Validate, HoldsSeparateGraphsAgainstTheTrainingGraph) {
  const auto other = std::make_shared<Dataset>(three_nodes());
  other->labels.num_classes = 3;
  EXPECT_THAT(validating([&](Dataset& data) { data.val_data = other; }),
              Refuses("validation graph", "3 classes", "2 classes"));
  other->features = {.width = 1, .values = {1, 2, 3}};
  EXPECT_THAT(validating([&](Dataset& data) { data.test_data = other; }),
              Refuses("test graph", "1 feature columns"));
}

}  // namespace
}  // namespace hindsight::test
