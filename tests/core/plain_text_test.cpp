#include <gtest/gtest.h>

#include <hindsight/core/plain_text.h>

namespace hindsight::test {
namespace {

TEST(PlainText, KeepsWhatOnlyShows) {
  for (const std::string text : {"", "a b\\c", "Zürich", "東京", "שלום", "🙂"})
    EXPECT_EQ(plain_text(text), text);
}

TEST(PlainText, EscapesAllThatATerminalWouldObey) {
  EXPECT_EQ(plain_text("\x1b[2J\a\r\t\x7f\n"), R"(\x1b[2J\x07\x0d\x09\x7f\x0a)");
  EXPECT_EQ(plain_text("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(plain_text(std::string{'\xe2', '\x80', '\xae'}), R"(\xe2\x80\xae)");
  EXPECT_EQ(plain_message("one\nhindsight: two"), "one\n  hindsight: two");
}

TEST(PlainText, EscapesBytesThatAreNotUtf8) {
  EXPECT_EQ(plain_text("\x9b"), R"(\x9b)");
  EXPECT_EQ(plain_text("\xc0\x9b"), R"(\xc0\x9b)");
  EXPECT_EQ(plain_text("\xed\xa0\x80"), R"(\xed\xa0\x80)");
  EXPECT_EQ(plain_text("\xe6\x1b."), R"(\xe6\x1b.)");
  EXPECT_EQ(plain_text("x\xe6\x9d"), R"(x\xe6\x9d)");
}

}  // namespace
}  // namespace hindsight::test
