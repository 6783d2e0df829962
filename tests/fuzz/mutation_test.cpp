#include <hindsight/tests/fuzz/targets.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::fuzz {

// NOLINTNEXTLINE(misc-use-internal-linkage): GoogleTest looks in the namespace of the type
void PrintTo(const Target& target, std::ostream* out) { *out << target.name; }

namespace {

class Parser : public ::testing::TestWithParam<Target> {};

// Otherwise a fuzzer would not get past the first check.
TEST_P(Parser, AcceptsItsSeeds) {
  for (const Files& seed : GetParam().seeds()) {
    SCOPED_TRACE(printable(bundled(seed)));
    ASSERT_EQ(unbundled(bundled(seed)), seed);
    EXPECT_NO_THROW(EXPECT_TRUE(GetParam().read(seed)));
  }
}

TEST_P(Parser, ReadsSoundlyOrRefusesEveryMutation) {
  constexpr int kRounds = 1000;
  const std::vector<Files> seeds = GetParam().seeds();
  Random random(RandomKey(1).with(GetParam().name));
  int accepted = 0;
  for (int round = 0; round < kRounds; ++round) {
    const std::string input = test::mutated(bundled(seeds[round % seeds.size()]), random);
    ASSERT_NO_THROW(accepted += GetParam().accepts(input) ? 1 : 0) << "in round " << round;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, kRounds);
}

INSTANTIATE_TEST_SUITE_P(Each, Parser, ::testing::ValuesIn(targets()),
                         ::testing::PrintToStringParamName());

TEST(FuzzInput, NamesNoFileOutsideItsFolder) {
  EXPECT_EQ(unbundled(bundled({{"/a", "1"}, {"../a", "2"}, {"a/../../b", "3"}, {"a/b", "4"}})),
            (Files{{"a/b", "4"}}));
}

}  // namespace
}  // namespace hindsight::fuzz
