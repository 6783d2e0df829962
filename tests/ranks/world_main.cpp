#include <ATen/Parallel.h>

#include <hindsight/runtime/rank_group.h>
#include <hindsight/tests/ranks/world.h>

namespace hindsight::test {

const Ranks& world() {
  static const Ranks ranks = join_ranks();
  return ranks;
}

}  // namespace hindsight::test

// NOLINTNEXTLINE(bugprone-exception-escape): an exception must end the job, which would wait
int main(int argc, char** argv) {
  const hindsight::Ranks& ranks = hindsight::test::world();
  if (!ranks.several()) throw hindsight::Error("start these tests with mpirun");
  GTEST_FLAG_SET(catch_exceptions, false);
  GTEST_FLAG_SET(brief, !ranks.first());
  ::testing::InitGoogleMock(&argc, argv);
  at::set_num_threads(1);
  const int status = RUN_ALL_TESTS();
  ranks.together().barrier();
  return status;
}
