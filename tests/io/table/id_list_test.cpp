#include <string>

#include <hindsight/io/table/id_list.h>
#include <hindsight/tests/io/table/table_support.h>

namespace hindsight::test {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;

class IdLists : public TextFixture {
 protected:
  std::string file(const std::string& text) { return write({{"some.txt", text}}) + "/some.txt"; }
};

TEST_F(IdLists, OfNumbersComeInAnyEncoding) {
  EXPECT_THAT(read_id_list(file("\xff\xfe"
                                "7\0\r\0\n\0"
                                "2\0"s),
                           9, "UTF-16"),
              ElementsAre(7, 2));
  EXPECT_THAT(read_id_list(file("7.0 # seven\n\u00a0\"2\"\n"), 9), ElementsAre(7, 2));
  EXPECT_THAT([&] { read_id_list(file("0\n1.000\n"), 2000); }, Refuses("line 2", "thousands"));
  EXPECT_THAT([&] { read_id_list(file("node\n1\n"), 9); }, Refuses("line 1", "'node'"));
}

TEST_F(IdLists, OfNamesNeverGiveAnotherNode) {
  const NodeNames names("7\0#tag\0ann\0ann #2\0say \"hi\"\0"s);
  EXPECT_THAT(read_id_list(file("\"ann #2\"\n# note\n #tag\n7.0\n\"say \"\"hi\"\"\"\n"), names),
              ElementsAre(3, 1, 0, 4));
  EXPECT_THAT([&] { read_id_list(file("ann#3\n"), names); }, Refuses("line 1", "'ann#3'"));
}

}  // namespace
}  // namespace hindsight::test
