#include <hindsight/io/files/record_json.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(RecordJson, ReadsIntegersExactlyOrNotAtAll) {
  EXPECT_EQ(RecordJson::parse("-7").get<int>(), -7);
  EXPECT_EQ(RecordJson::parse(RecordJson(UINT64_MAX).dump()).get<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(RecordJson::parse("3").get<double>(), 3);
  for (const char* text : {"5e82", "1.5", "4294967297", "-4294967297", "true", "\"1\"", "null"}) {
    EXPECT_THROW(RecordJson::parse(text).get<int>(), RecordJson::exception) << text;
  }
  EXPECT_THROW(RecordJson::parse("-1").get<uint64_t>(), RecordJson::exception);
  EXPECT_THROW(RecordJson::parse("[1, 1e30]").get<std::vector<int64_t>>(), RecordJson::exception);
}

}  // namespace
}  // namespace hindsight::test
