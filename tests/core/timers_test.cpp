// These tests compare nested intervals with each other, so they hold at any speed.

#include <numeric>
#include <thread>

#include <hindsight/core/timers.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

constexpr double kRounding = 1e-9;

// Lets the clock advance, and returns by how much.
double pass_time() {
  const Stopwatch watch;
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  return watch.seconds();
}

double total_of(const Profile& profile) {
  return std::accumulate(profile.phase_seconds.begin(), profile.phase_seconds.end(), 0.0);
}

TEST(PhaseTimer, ChargesEachMomentOnceToTheInnermostPhase) {
  Profile profile;
  Profile least;
  const Stopwatch whole;
  {
    const PhaseTimer recording(profile);
    least[Phase::kRest] += pass_time();
    for (int repeat = 0; repeat < 2; ++repeat) {
      const PhaseTimer outer(Phase::kHistory);
      least[Phase::kHistory] += pass_time();
      const PhaseTimer inner(Phase::kAggregation);
      least[Phase::kAggregation] += pass_time();
    }
  }
  EXPECT_LE(total_of(profile), whole.seconds() + kRounding);
  for (const Phase phase : {Phase::kRest, Phase::kHistory, Phase::kAggregation}) {
    EXPECT_GE(profile[phase], least[phase] - kRounding);
  }
  EXPECT_EQ(profile[Phase::kProducts], 0);
  EXPECT_EQ(profile[Phase::kAssembly], 0);
}

TEST(PhaseTimer, MovesProductsOutOfItsOwnPhase) {
  Profile profile;
  double products = 0;
  const Stopwatch whole;
  {
    const PhaseTimer recording(profile);
    PhaseTimer kernel(Phase::kRowOperations);
    products = pass_time();
    kernel.add_products(products, 640);
  }
  EXPECT_LE(total_of(profile), whole.seconds() + kRounding);
  EXPECT_EQ(profile[Phase::kProducts], products);
  EXPECT_EQ(profile.product_flops, 640);
}

TEST(PhaseTimer, RecordsNeitherOtherThreadsNorLaterTimers) {
  const auto compute = [] {
    PhaseTimer timer(Phase::kAssembly);
    timer.add_products(pass_time(), 1);
  };
  Profile profile;
  {
    const PhaseTimer recording(profile);
    std::thread(compute).join();
  }
  compute();
  EXPECT_GT(profile[Phase::kRest], 0);
  EXPECT_EQ(total_of(profile), profile[Phase::kRest]);
  EXPECT_EQ(profile.product_flops, 0);
}

TEST(ProcessSeconds, RiseFromTheStartOfTheProcess) {
  const double passed = pass_time();
  const double before = process_seconds();
  EXPECT_GE(before, passed);
  pass_time();
  EXPECT_GT(process_seconds(), before);
}

}  // namespace
}  // namespace hindsight::test
