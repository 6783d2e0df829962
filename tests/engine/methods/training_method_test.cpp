#include <hindsight/engine/methods/training_method.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

constexpr Problem kManyLabels{.nodes = 1'000'000, .training_nodes = 500'000, .layers = 3};
constexpr Problem kFewLabels{.nodes = 1'000'000, .training_nodes = 10'000, .layers = 3};

TEST(Methods, TheMethodFollowsTheOptionsAndThenTheLabels) {
  EXPECT_EQ(with_method({}, kManyLabels).method, Method::kGas);
  EXPECT_EQ(with_method({}, kFewLabels).method, Method::kNeighbor);
  EXPECT_EQ(with_method({}, {1'000'000, 10'000, /*layers=*/16}).method, Method::kGas);
  EXPECT_EQ(with_method({}, {2'708, 140, 2}).method, Method::kGas);
  EXPECT_EQ(with_method({.parts = 100}, kFewLabels).method, Method::kGas);
  const TrainOptions sampled = with_method({.sampling = {{7}}, .seeds_per_batch = 32}, kManyLabels);
  EXPECT_EQ(sampled.method, Method::kNeighbor);
  EXPECT_EQ(sampled.batch_size, 32);
  EXPECT_THAT(sampled.sampling.fanout, ::testing::ElementsAre(7, 7, 7));
  const auto too_short = [] { with_method({.sampling = {{7, 7}}}, kManyLabels); };
  EXPECT_THAT(too_short, Refuses("2 values", "3 layers"));
}

TEST(Methods, FewLabelsWidenTheSamplesOfShallowModels) {
  const auto fanout = [](const Problem& problem) {
    return with_method({.method = Method::kNeighbor}, problem).sampling.fanout;
  };
  EXPECT_THAT(fanout(kManyLabels), ::testing::ElementsAre(5, 5, 5));
  EXPECT_THAT(fanout(kFewLabels), ::testing::ElementsAre(15, 15, 15));
  EXPECT_THAT(fanout({1'000'000, 10'000, /*layers=*/4}), ::testing::ElementsAre(5, 5, 5, 5));
}

TEST(Methods, OptionsOfAnotherMethodGetANotice) {
  std::string notices;
  const Reporter reporter = collect_notices(notices);
  const TrainOptions gas = with_method(
      {.method = Method::kGas, .seeds_per_batch = 32, .reporter = reporter}, kFewLabels);
  EXPECT_EQ(gas.batch_size, 0);
  with_method({.method = Method::kNeighbor, .refresh_error = 1, .reporter = reporter}, kFewLabels);
  EXPECT_THAT(notices, ::testing::ContainsRegex("sampling options.*\nrefresh-error"));
}

}  // namespace
}  // namespace hindsight::test
