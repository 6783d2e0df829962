#include <thread>

#include <hindsight/core/timers.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

// A clock that moves only when a test adds to it.
double& test_time() {
  static double seconds = 0;
  return seconds;
}
double read_test_time() { return test_time(); }

TEST(PhaseTimer, ChargesEachMomentOnceToTheInnermostPhase) {
  Profile profile;
  {
    const PhaseTimer recording(profile, read_test_time);
    test_time() += 1;
    for (int repeat = 0; repeat < 2; ++repeat) {
      const PhaseTimer outer(Phase::kHistory);
      test_time() += 10;
      const PhaseTimer inner(Phase::kAggregation);
      test_time() += 100;
    }
    test_time() += 2;
  }
  Profile expected;
  expected[Phase::kRest] = 3;
  expected[Phase::kHistory] = 20;
  expected[Phase::kAggregation] = 200;
  EXPECT_EQ(profile.phase_seconds, expected.phase_seconds);
}

TEST(PhaseTimer, MovesProductsOutOfItsOwnPhase) {
  Profile profile;
  {
    const PhaseTimer recording(profile, read_test_time);
    PhaseTimer kernel(Phase::kRowOperations);
    test_time() += 10;
    kernel.add_products(7, 640);
  }
  Profile expected;
  expected[Phase::kProducts] = 7;
  expected[Phase::kRowOperations] = 3;
  EXPECT_EQ(profile.phase_seconds, expected.phase_seconds);
  EXPECT_EQ(profile.product_flops, 640);
}

TEST(PhaseTimer, RecordsNeitherOtherThreadsNorLaterTimers) {
  const auto compute = [] {
    PhaseTimer timer(Phase::kAssembly);
    test_time() += 5;
    timer.add_products(2, 1);
  };
  Profile profile;
  {
    const PhaseTimer recording(profile, read_test_time);
    std::thread(compute).join();
  }
  compute();
  Profile expected;
  expected[Phase::kRest] = 5;
  EXPECT_EQ(profile.phase_seconds, expected.phase_seconds);
  EXPECT_EQ(profile.product_flops, 0);
}

TEST(ProcessSeconds, ArePositiveAndNeverFall) {
  const double before = process_seconds();
  EXPECT_GT(before, 0);
  EXPECT_GE(process_seconds(), before);
}

}  // namespace
}  // namespace hindsight::test
