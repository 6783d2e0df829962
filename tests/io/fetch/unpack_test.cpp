#include <sys/stat.h>

#include <hindsight/io/fetch/unpack.h>
#include <hindsight/tests/io/archive/test_archives.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {
namespace {

using ::testing::ElementsAre;

class Unpacking : public ::testing::Test {
 protected:
  std::filesystem::path zip() const { return scratch_ / "a.zip"; }
  std::filesystem::path folder() const { return scratch_ / "a"; }

  void expect_refusal(const std::string& cause, const Reporter& reporter = {}) const {
    EXPECT_THAT([&] { fetch::unpack_zip(zip(), folder(), reporter); }, Refuses("a.zip", cause));
    EXPECT_THAT(names_in(scratch_.path()), ElementsAre("a.zip")) << cause;
  }

 private:
  ScratchFolder scratch_;
};

TEST_F(Unpacking, GivesEveryMemberInItsFolder) {
  std::string large;
  for (int number = 0; large.size() < 2'500'000; ++number) large += std::to_string(number);
  write_zip(zip(), {{"empty", ""}, {"hollow/", ""}, {"raw/deep/large", large}, {"./top", "1"}});
  std::pair<int64_t, int64_t> last;
  const auto on_progress = [&](std::string_view, int64_t done, int64_t total) {
    last = {done, total};
  };
  fetch::unpack_zip(zip(), folder(), {.on_progress = on_progress});
  EXPECT_THAT(names_in(folder()), ElementsAre("empty", "hollow", "raw", "top"));
  EXPECT_TRUE(std::filesystem::is_directory(folder() / "hollow"));
  EXPECT_TRUE(read_bytes(folder() / "raw/deep/large") == large);
  EXPECT_EQ(read_bytes(folder() / "top"), "1");
  EXPECT_THAT(last, ::testing::Pair(large.size() + 1, large.size() + 1));
}

TEST_F(Unpacking, RefusesNamesThatLeadOutside) {
  const std::string absolute = zip().parent_path() / "escaped";
  for (const std::string& name : std::vector<std::string>{"../escaped", "b/../../x", absolute}) {
    write_zip(zip(), {{"+harmless", "1"}, {name, "2"}});
    expect_refusal("outside its folder");
  }
}

TEST_F(Unpacking, RefusesALink) {
  write_zip(zip(), {{"link", ".."}, {"link/escaped", "2"}});
  zip_t* const archive = zip_open(zip().c_str(), 0, nullptr);
  zip_file_set_external_attributes(archive, 0, 0, ZIP_OPSYS_UNIX, (S_IFLNK | 0777U) << 16U);
  ASSERT_EQ(zip_close(archive), 0);
  expect_refusal("'link', which is a link");
}

TEST_F(Unpacking, RefusesMembersThatWantOnePlace) {
  write_zip(zip(), {{"./b", "1"}, {"b", "2"}});
  expect_refusal("cannot unpack");
  write_zip(zip(), {{"b", "1"}, {"b/c", "2"}});
  expect_refusal("cannot unpack");
}

TEST_F(Unpacking, RefusesTooManyMembers) {
  std::map<std::string, std::string> members;
  for (int member = 0; member <= 10'000; ++member) members[std::to_string(member)];
  write_zip(zip(), members, ZIP_CM_STORE);
  expect_refusal("limit of 10000");
}

TEST_F(Unpacking, LeavesNothingOfADamagedArchive) {
  write_zip(zip(), {{"first", "whole"}, {"second", "intact"}}, ZIP_CM_STORE);
  std::string bytes = read_bytes(zip());
  write_bytes(zip(), bytes.replace(bytes.find("intact"), 6, "broken"));
  expect_refusal("second is damaged");
}

}  // namespace
}  // namespace hindsight::test
