#include <numeric>

#include <fmt/ranges.h>

#include <hindsight/io/arrow/parquet.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

std::filesystem::path parquet_fixture(const std::string& name) {
  return std::filesystem::path(HINDSIGHT_SOURCE_DIR) / "tests/io/arrow/fixtures" / name;
}

std::string shown_cell(const table::Cell& cell) {
  return std::visit(
      []<typename T>(const T& value) -> std::string {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return "null";
        } else {
          return fmt::format("{}", value);
        }
      },
      cell);
}

std::vector<std::string> shown_rows(const table::Table& table, std::vector<size_t> wanted = {}) {
  if (wanted.empty()) {
    wanted.resize(table.width);
    std::iota(wanted.begin(), wanted.end(), 0);
  }
  std::vector<std::string> shown;
  for (const auto rows = table.open(wanted, {}); rows->next();) {
    std::string& row = shown.emplace_back();
    for (const size_t column : wanted)
      row += (row.empty() ? "" : "|") + shown_cell(rows->cells()[column]);
  }
  return shown;
}

TEST(ParquetFile, IsToldByItsNameOrItsMarks) {
  const ScratchFolder folder;
  std::filesystem::copy_file(parquet_fixture("typed.parquet"), folder / "000000_0");
  write_bytes(folder / "cut.parquet", "PA");
  write_bytes(folder / "genes.csv", "PAR1,PAR2\nPAR2,PAR3\n");
  EXPECT_TRUE(columnar::is_parquet(folder / "000000_0"));
  EXPECT_TRUE(columnar::is_parquet(folder / "cut.parquet"));
  EXPECT_FALSE(columnar::is_parquet(folder / "genes.csv"));
  EXPECT_FALSE(columnar::is_parquet(folder.path()));
}

#if HINDSIGHT_READS_PARQUET

TEST(ParquetFile, GivesTypedCellsOfAllRowGroups) {
  const table::Table table = columnar::parquet_table(parquet_fixture("typed.parquet"));
  EXPECT_THAT(table.names, ElementsAre("place", "id", "x", "kind", "price", "day", "seen"));
  EXPECT_THAT(shown_rows(table),
              ElementsAre("<struct>|7|[0.5, 1]|oak|1.25|2020-02-29|true",
                          "<struct>|null|[]|elm|123456789012345678|1969-12-31|null",
                          "<struct>|-9|[2, nan]|null|null|null|false"));
}

TEST(ParquetFile, ReadsChosenColumnsAfterANestedOne) {
  const table::Table table = columnar::parquet_table(parquet_fixture("typed.parquet"));
  EXPECT_THAT(shown_rows(table, {1, 3}), ElementsAre("7|oak", "null|elm", "-9|null"));
}

TEST(ParquetFile, PutsPandasIndexFirstAndMarksIt) {
  const table::Table shuffled = columnar::parquet_table(parquet_fixture("shuffled.parquet"));
  EXPECT_THAT(shuffled.names, ElementsAre("", "a"));
  EXPECT_THAT(shuffled.index_columns, ElementsAre(0));
  EXPECT_THAT(shown_rows(shuffled), ElementsAre("2|3.5", "0|1.5", "1|2.5"));

  const table::Table range = columnar::parquet_table(parquet_fixture("range.parquet"));
  EXPECT_THAT(range.names, ElementsAre("id", "a"));
  EXPECT_THAT(range.index_columns, ElementsAre(0));
  EXPECT_THAT(shown_rows(range, {0}), ElementsAre("10", "8", "6"));
}

TEST(ParquetFile, ThatIsDamagedIsReadOrRefusedByName) {
  const ScratchFolder folder;
  const std::filesystem::path file = folder / "damaged.parquet";
  const std::string whole = read_bytes(parquet_fixture("typed.parquet"));
  const auto read = [&] { shown_rows(columnar::parquet_table(file)); };
  write_bytes(file, whole.substr(0, whole.size() - 1));
  EXPECT_THAT(read, Refuses("cannot read", "damaged.parquet"));

  Random random(RandomKey(1).with("damaged parquet"));
  for (int trial = 0; trial < 300; ++trial) {
    write_bytes(file, mutated(whole, random));
    try {
      read();
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), ::testing::HasSubstr("damaged.parquet"));
    }
  }
}

#else

TEST(ParquetFile, IsRefusedByABuildWithoutArrow) {
  EXPECT_THAT([] { shown_rows(columnar::parquet_table(parquet_fixture("typed.parquet"))); },
              Refuses("typed.parquet", "built without Arrow"));
}

#endif

}  // namespace
}  // namespace hindsight::test
