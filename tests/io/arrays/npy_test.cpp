#include <cmath>
#include <limits>

#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsNan;

class NpyTest : public ::testing::Test {
 protected:
  Array open(const std::string& bytes) {
    write_bytes(folder_ / "a.npy", bytes);
    return open_npy(folder_ / "a.npy");
  }

  auto opening(const std::string& bytes) {
    return [this, bytes] { open(bytes); };
  }

  static std::string file_with_header(char version, const std::string& header) {
    std::string length(version == 1 ? 2 : 4, '\0');
    length[0] = static_cast<char>(header.size());
    return std::string("\x93NUMPY") + version + '\0' + length + header;
  }

  template <typename T>
  void expect_both_byte_orders(const std::string& code) {
    const std::vector<T> values = {std::numeric_limits<T>::lowest(), 1, 100,
                                   std::numeric_limits<T>::max()};
    const std::vector<double> expected(values.begin(), values.end());
    EXPECT_EQ(open(npy_header({"<" + code, {4}}) + bytes_of(values)).read_all(), expected) << code;
    EXPECT_EQ(open(npy_header({">" + code, {4}}) + bytes_of(values, std::endian::big)).read_all(),
              expected)
        << code;
  }

 private:
  ScratchFolder folder_;
};

TEST_F(NpyTest, ReadsEveryDtypeInBothByteOrders) {
  expect_both_byte_orders<int8_t>("i1");
  expect_both_byte_orders<int16_t>("i2");
  expect_both_byte_orders<int32_t>("i4");
  expect_both_byte_orders<int64_t>("i8");
  expect_both_byte_orders<uint8_t>("u1");
  expect_both_byte_orders<uint16_t>("u2");
  expect_both_byte_orders<uint32_t>("u4");
  expect_both_byte_orders<uint64_t>("u8");
  expect_both_byte_orders<float>("f4");
  expect_both_byte_orders<double>("f8");
  EXPECT_THAT(open(npy_header({"|b1", {3}}) + bytes_of<uint8_t>({0, 1, 255})).read_all(),
              ElementsAre(0, 1, 1));
}

TEST_F(NpyTest, ReadsHalfPrecision) {
  const std::vector<uint16_t> bits = {0, 0x3c00, 0xc100, 0x7bff, 0x0001, 0x0400, 0xfc00, 0x7e00};
  EXPECT_THAT(open(npy_header({"<f2", {8}}) + bytes_of(bits)).read_all(),
              ElementsAre(0, 1, -2.5, 65504, 0x1p-24, 0x1p-14, -INFINITY, IsNan()));
}

TEST_F(NpyTest, ReadsEveryVersionAndSpellingOfTheHeader) {
  for (const char version : {'\1', '\2', '\3'}) {
    for (const char* header : {"{'descr': '|u1', 'fortran_order': False, 'shape': (2, 1), }  \n",
                               "{'descr': '|u1', 'fortran_order': False, 'shape': (2L,), }\n",
                               R"({"shape":(2,),"fortran_order":True,"descr":"u1"})"}) {
      EXPECT_THAT(open(file_with_header(version, header) + "\7\5").read_all(), ElementsAre(7, 5));
    }
  }
}

TEST_F(NpyTest, GivesRowsInOrderAcrossBlocksInEitherLayout) {
  constexpr int32_t kRows = 1001;
  constexpr int32_t kColumns = 70;
  std::vector<int32_t> by_row;
  std::vector<int32_t> by_column;
  for (int32_t i = 0; i < kRows * kColumns; ++i) {
    by_row.push_back(i);
    by_column.push_back((i % kRows * kColumns) + (i / kRows));
  }
  for (const bool fortran : {false, true}) {
    const Array array = open(npy_header({"<i4", {kRows, kColumns}, fortran}) +
                             bytes_of(fortran ? by_column : by_row));
    std::vector<double> seen;
    array.for_each_block([&](int64_t first_row, std::span<const double> rows) {
      EXPECT_EQ(first_row * kColumns, std::ssize(seen));
      seen.insert(seen.end(), rows.begin(), rows.end());
    });
    EXPECT_TRUE(std::ranges::equal(seen, by_row));
    EXPECT_TRUE(std::ranges::equal(array.transposed().read_all(), by_column));
  }
}

TEST(NpyArray, AddressesElementsPastTwoToThe31) {
  constexpr int64_t kRows = 1 << 30;
  std::vector<int64_t> offsets;
  const auto record = [&](int64_t offset, std::span<std::byte>) { offsets.push_back(offset); };
  std::vector<double> row(3);
  for (const bool fortran : {false, true}) {
    Array("huge", {"<f4", {kRows, 3}, fortran}, kRows * 12, record).read_rows(kRows - 1, row);
  }
  EXPECT_THAT(offsets,
              ElementsAre((kRows * 12) - 12, (kRows * 4) - 4, (kRows * 8) - 4, (kRows * 12) - 4));
}

TEST_F(NpyTest, RefusesAHeaderThatClaimsMoreThanTheFileHolds) {
  EXPECT_THAT(opening(npy_header({"<f4", {3}}) + "12345678901"), Refuses("a.npy", "cut short"));
  EXPECT_THAT(opening(npy_header({"<f8", {int64_t{1} << 62, int64_t{1} << 62}})),
              Refuses("cut short"));
  EXPECT_THAT(opening(std::string("\x93NUMPY\2") + '\0' + "\xff\xff\xff\xff{"),
              Refuses("cut short"));
}

TEST_F(NpyTest, RefusesWhatIsNotAVectorOrMatrixOfNumbers) {
  EXPECT_THAT(opening(""), Refuses("a.npy", "not a .npy file"));
  EXPECT_THAT(opening("0,1\n1,2\n2,3\n"), Refuses("not a .npy file", "0,1"));
  EXPECT_THAT(opening(file_with_header(4, "{}")), Refuses("version 4"));
  EXPECT_THAT(opening(file_with_header(1, "{'descr': '<f4'}")), Refuses("damaged header"));
  EXPECT_THAT(opening(file_with_header(1, "{'descr': [('a', '<f4')]}")), Refuses("records"));
  EXPECT_THAT(opening(npy_header({"|O", {0}})), Refuses("Python objects"));
  EXPECT_THAT(opening(npy_header({"<U5", {0}})), Refuses("'<U5'"));
  EXPECT_THAT(opening(npy_header({"<f4", {0, 2, 2}})), Refuses("(0, 2, 2)"));
  EXPECT_THAT(opening(npy_header({"<f4", {-1}})), Refuses("(-1,)"));
}

TEST_F(NpyTest, ReadsOrRefusesEveryMutation) {
  const std::string whole =
      file_with_header(1, "{'descr': '<i2', 'fortran_order': False, 'shape': (3, 2), }\n") +
      bytes_of<int16_t>({1, 2, 3, 4, 5, 6});
  Random random(RandomKey(1));
  int refused = 0;
  constexpr int kTrials = 1000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const std::string bytes = mutated(whole, random);
    try {
      EXPECT_LT(open(bytes).read_all().size(), bytes.size());
    } catch (const InputError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, kTrials / 2);
  EXPECT_LT(refused, kTrials);
}

}  // namespace
}  // namespace hindsight::test
