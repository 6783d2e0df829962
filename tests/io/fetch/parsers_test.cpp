#include <hindsight/io/fetch/partial_file.h>
#include <hindsight/io/fetch/unpack.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

TEST(Edition, IsResumableOnlyFromAWholeRecord) {
  const fetch::Edition edition = fetch::parse_edition("60000000000 \"a b\"\n");
  EXPECT_EQ(edition.bytes, 60'000'000'000);
  EXPECT_EQ(edition.version, "\"a b\"");
  for (const char* record : {"", " \n", "12", "12 \"a", "12 \n", "-1 a\n", "12 a\nb\n", "x a\n",
                             "99999999999999999999 a\n"}) {
    EXPECT_FALSE(fetch::parse_edition(record).resumable()) << record;
  }
}

TEST(MemberName, MayHoldDotsThatLeadNowhere) {
  for (const char* name : {"a", "./a", "a/b/", "..a", "a../b", "a//b", "..."}) {
    EXPECT_TRUE(fetch::stays_inside(name)) << name;
  }
  for (const char* name : {"", "/", "/a", "..", "../", "../a", "a/..", "a/../../b", "a//../b"}) {
    EXPECT_FALSE(fetch::stays_inside(name)) << name;
  }
}

}  // namespace
}  // namespace hindsight::test
