#include <cmath>
#include <string>
#include <vector>

#include <hindsight/io/text/encoding.h>
#include <hindsight/io/text/numbers.h>
#include <hindsight/tests/support/held_bytes.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::text {
namespace {

using namespace std::string_literals;
using test::Refuses;
using ::testing::ElementsAre;

std::vector<std::string> lines_of(const std::string& bytes, const char* encoding = nullptr) {
  std::unique_ptr<ByteStream> stream = stream_of_bytes("file", bytes);
  LineReader reader(encoding ? decoded(std::move(stream), encoding) : std::move(stream));
  std::vector<std::string> lines;
  for (std::string_view line; reader.next(line);) lines.emplace_back(line);
  EXPECT_EQ(reader.number(), std::ssize(lines));
  return lines;
}

template <typename T>
std::vector<std::vector<T>> rows_of(const std::string& bytes) {
  LineReader reader(stream_of_bytes("file", bytes));
  std::vector<std::vector<T>> rows(1);
  while (append_row(reader, rows.back()) > 0) rows.emplace_back();
  rows.pop_back();
  return rows;
}

TEST(Lines, EndInAnyWay) {
  EXPECT_THAT(lines_of("a\nb\r\n\r\nc\rd"), ElementsAre("a", "b", "", "c", "d"));
  EXPECT_THAT(lines_of(""), ElementsAre());
}

TEST(Lines, MayStraddleOrOutgrowTheBuffer) {
  for (const size_t length : {65534, 65535, 65536, 300000}) {
    const std::string first(length, 'x');
    EXPECT_TRUE(lines_of(first + "\r\ny\r\n") == std::vector({first, "y"s})) << length;
  }
}

TEST(Lines, AreDecodedFromTheEncodingThatIsNamed) {
  EXPECT_THAT(lines_of("\xef\xbb\xbfx\n"), ElementsAre("x"));
  EXPECT_THAT(lines_of("\xff\xfe\xe9\0\r\0\n\0y\0"s, "UTF-16"), ElementsAre("\u00e9", "y"));
  EXPECT_THAT(lines_of("Zo\xeb", "CP1252"), ElementsAre("Zo\u00eb"));
  std::string wide = "\xfe\xff\0x"s;
  std::string expected = "x";
  for (int i = 0; i < 20000; ++i) {
    wide += "\xd8\x3d\xde\x00"s;
    expected += "\U0001f600";
  }
  EXPECT_TRUE(lines_of(wide, "UTF-16") == std::vector({expected}));
}

TEST(Lines, RefuseWhatIsNotText) {
  EXPECT_THAT([] { lines_of("x\ny\0"s); }, Refuses("file, line 2", "zero byte"));
  EXPECT_THAT([] { lines_of("\xff\xfex\0y"s); }, Refuses("file", "--encoding", "UTF-16"));
  EXPECT_THAT([] { lines_of("\xff\xfex\0y"s, "UTF-16"); }, Refuses("file", "not UTF-16"));
  EXPECT_THAT([] { lines_of("x", "runes"); }, Refuses("no encoding named runes"));
  EXPECT_THAT([] { lines_of(std::string(kLongestLine + 1, 'x')); }, Refuses("line 1", "64 MiB"));
  EXPECT_TRUE(is_utf8("Zo\u00eb"));
  EXPECT_FALSE(is_utf8("Zo\xeb"));
}

TEST(Numbers, AreParsedWhole) {
  EXPECT_EQ(parse_integer("+12"), 12);
  EXPECT_EQ(parse_float("-1.5e1"), -15.0F);
  EXPECT_EQ(parse_float("1e-60"), 0.0F);
  EXPECT_EQ(parse_float("-1e60"), -INFINITY);
  for (const char* bad : {"", "+", "+-1", "1x", "1,5", " 1"}) {
    EXPECT_FALSE(parse_integer(bad) || parse_float(bad)) << bad;
  }
}

TEST(Numbers, ComeInRows) {
  EXPECT_THAT(rows_of<int64_t>("1,2\n\n 3 \t-4 , 5\n"),
              ElementsAre(ElementsAre(1, 2), ElementsAre(3, -4, 5)));
  const auto nan = ::testing::IsNan();
  EXPECT_THAT(rows_of<float>("0.5,,nan,"), ElementsAre(ElementsAre(0.5, nan, nan, nan)));
  EXPECT_THAT([] { rows_of<int64_t>("1\n2.5,3"); }, Refuses("file, line 2", "integer", "'2.5'"));
  EXPECT_THAT([] { rows_of<float>("1-2"); }, Refuses("line 1", "'1-2'"));
}

}  // namespace
}  // namespace hindsight::text
