#include <string>

#include <hindsight/io/text/csv_names.h>
#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

using ::testing::HasSubstr;

struct WrittenName {
  std::string cell;
  std::string notices;
};

WrittenName written_as(CsvStyle style, const std::string& name) {
  CsvNames names(style);
  WrittenName written{names.cell(name)};
  names.report(collect_notices(written.notices));
  return written;
}

TEST(CsvNames, ByDefaultChangeOnlyFormulasAndSaySo) {
  for (const std::string name : {"ann", "7", "-1", "e5", "user7", "12345678901"}) {
    EXPECT_EQ(written_as(CsvStyle::kGuarded, name).cell, name);
    EXPECT_EQ(written_as(CsvStyle::kGuarded, name).notices, "");
  }
  for (const std::string name : {"007", "1e5", "1-2", "12345678901234567", "+1", "2.50", "3/4"}) {
    EXPECT_EQ(written_as(CsvStyle::kGuarded, name).cell, name);
    EXPECT_THAT(written_as(CsvStyle::kGuarded, name).notices, HasSubstr("--csv spreadsheet"));
  }
  for (const std::string name : {"=1+2", "@ann", "-inf", "+a"}) {
    EXPECT_EQ(written_as(CsvStyle::kGuarded, name).cell, "'" + name);
    EXPECT_THAT(written_as(CsvStyle::kGuarded, name).notices, HasSubstr("--csv exact"));
    EXPECT_EQ(written_as(CsvStyle::kExact, name).cell, name);
  }
  EXPECT_EQ(written_as(CsvStyle::kGuarded, "a;=b").cell, R"("a;=b")");
  EXPECT_EQ(written_as(CsvStyle::kExact, R"(a, "b")").cell, R"("a, ""b""")");
}

TEST(CsvNames, ForASpreadsheetAreTextInAFormula) {
  EXPECT_EQ(written_as(CsvStyle::kSpreadsheet, "007").cell, R"("=""007""")");
  EXPECT_EQ(written_as(CsvStyle::kSpreadsheet, R"("&A1)").cell, R"("=""""""&A1""")");
  EXPECT_EQ(written_as(CsvStyle::kSpreadsheet, "").cell, "");
  const std::string start = std::string(119, 'x') + "\u00e9";
  EXPECT_EQ(written_as(CsvStyle::kSpreadsheet, start + "z").cell,
            R"("="")" + start + R"(""&""z""")");
}

}  // namespace
}  // namespace hindsight::test
