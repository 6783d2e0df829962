#include <hindsight/core/reporter.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(Reporter, AWarningIsNoNoticeUnlessNothingElseTakesIt) {
  std::string notices;
  Reporter reporter = collect_notices(notices);
  reporter.warn("first");
  EXPECT_EQ(notices, "warning: first\n");

  std::string warnings;
  reporter.on_warning = [&](std::string_view message) { warnings += message; };
  reporter.warn("second");
  EXPECT_EQ(warnings, "second");
  EXPECT_EQ(notices, "warning: first\n");
}

TEST(Reporter, ProgressOnlyDropsNoticesAndWarnings) {
  std::string heard;
  const auto hear = [&](std::string_view text, auto... /*steps*/) { heard += text; };
  const Reporter quiet = Reporter{hear, hear, hear}.progress_only();
  quiet.notice("notice");
  quiet.warn("warning");
  quiet.progress("task", 1, 2);
  EXPECT_EQ(heard, "task");
}

}  // namespace
}  // namespace hindsight::test
