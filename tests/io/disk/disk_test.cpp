#include <algorithm>
#include <fstream>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <hindsight/io/disk/descriptor.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/tests/io/disk/disk_fixture.h>

namespace hindsight::test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

bool is_tmpfs(const std::filesystem::path& folder) {
  struct statfs system{};
  return statfs(folder.c_str(), &system) == 0 && system.f_type == TMPFS_MAGIC;
}

int64_t mentions(const std::string& notices, const std::string& words) {
  int64_t count = 0;
  for (size_t at = notices.find(words); at != std::string::npos; at = notices.find(words, at + 1)) {
    ++count;
  }
  return count;
}

void expect_working(const std::shared_ptr<Disk>& disk) {
  const auto file = BlockFile::scratch(disk);
  put(*file, 3, "bytes");
  EXPECT_EQ(get(*file, 3, 5), "bytes");
}

TEST(Disks, FallBackToPreadWithANoticeUnlessUringIsDemanded) {
  const ScratchFolder folder;
  const Faults refuse = on_every(Kind::kStartRing, {.error = EPERM});
  std::string notices;
  const auto disk = std::make_shared<Disk>(
      DiskOptions{IoMethod::kAuto, folder.path(), inject_faults(refuse)}, collect_notices(notices));
  EXPECT_EQ(disk->method(), IoMethod::kPread);
  EXPECT_THAT(notices, ContainsRegex("io_uring is refused.*not permitted.*pread"));
  expect_working(disk);
  EXPECT_THAT([&] { Disk({IoMethod::kUring, folder.path(), inject_faults(refuse)}); },
              Refuses("io_uring is refused", "auto or pread"));
}

TEST(Disks, PreferUringAndOutliveTheRefusalOfASecondRing) {
  if (!uring_available()) GTEST_SKIP() << "the kernel refuses io_uring";
  const ScratchFolder folder;
  int rings = 0;
  const auto only_one = [&](const DiskCall& call) {
    return DiskFault{.error = call.kind == Kind::kStartRing && ++rings > 1 ? ENOMEM : 0};
  };
  const auto disk =
      std::make_shared<Disk>(DiskOptions{IoMethod::kAuto, folder.path(), inject_faults(only_one)});
  EXPECT_EQ(disk->method(), IoMethod::kUring);
  expect_working(disk);
  EXPECT_EQ(rings, 1);
  BlockFile::scratch(disk)->read(strided(1, 1, 0), [&](size_t, auto) { expect_working(disk); });
}

TEST(Disks, SayOnceThatDirectIsRefusedAtOpenOrAtFirstUse) {
  const ScratchFolder folder;
  for (const int64_t bytes : {int64_t{0}, kBlock}) {
    const auto refuse = [=](const DiskCall& call) {
      return DiskFault{.error = call.kind == Kind::kOpenDirect && call.bytes == bytes ? EINVAL : 0};
    };
    std::string notices;
    const auto disk =
        std::make_shared<Disk>(DiskOptions{IoMethod::kAuto, folder.path(), inject_faults(refuse)},
                               collect_notices(notices));
    BlockFile::scratch(disk);
    EXPECT_THAT(notices, HasSubstr(folder.path().string() + " refuses O_DIRECT"));
    expect_working(disk);
    EXPECT_EQ(mentions(notices, "O_DIRECT"), 1);
  }
}

TEST(Disks, SayOnceThatScratchIsInRam) {
  if (!is_tmpfs("/dev/shm") || access("/dev/shm", W_OK) != 0) GTEST_SKIP() << "there is no tmpfs";
  std::string notices;
  const auto disk =
      std::make_shared<Disk>(DiskOptions{.scratch = "/dev/shm"}, collect_notices(notices));
  expect_working(disk);
  expect_working(disk);
  EXPECT_EQ(mentions(notices, "/dev/shm is in RAM"), 1);
}

TEST(Disks, NameAScratchFolderThatCannotBeMade) {
  const ScratchFolder folder;
  std::ofstream(folder / "file") << "";
  const auto disk = std::make_shared<Disk>(DiskOptions{.scratch = folder / "file/below"});
  EXPECT_THAT([&] { BlockFile::scratch(disk); }, Refuses<Error>("file/below", "set scratch"));
}

TEST(Disks, AreFoundForPathsThatDoNotExistYet) {
  const ScratchFolder folder;
  EXPECT_GT(free_disk_bytes(folder / "not/yet"), 0);
  EXPECT_TRUE(same_file_system(folder / "not/yet", folder.path()));
  EXPECT_TRUE(same_file_system("not-yet", ""));
  EXPECT_FALSE(same_file_system(folder.path(), "/proc"));
}

// NOLINTBEGIN(concurrency-mt-unsafe): the environment of a child with one thread
[[noreturn]] void print_cache_folders() {
  clearenv();
  std::string found = cache_folder().string() + Disk().scratch_folder().string();
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "HINDSIGHT_CACHE"}) {
    setenv(name, name, 1);
    found += " " + Disk().scratch_folder().string();
  }
  fmt::print(stderr, "[{}]", found);
  _exit(0);
}
// NOLINTEND(concurrency-mt-unsafe)

TEST(DisksDeathTest, KeepScratchInTheCacheFolder) {
  EXPECT_EXIT(
      print_cache_folders(), ::testing::ExitedWithCode(0),
      HasSubstr("[/var/tmp HOME/.cache/hindsight XDG_CACHE_HOME/hindsight HINDSIGHT_CACHE]"));
}

using PageCache = DiskFixture;
HINDSIGHT_ON_EVERY_DISK(PageCache);

TEST_P(PageCache, KeepsLittleOfAFile) {
  struct statfs system{};
  ASSERT_EQ(statfs(folder().path().c_str(), &system), 0);
  if (system.f_type != EXT4_SUPER_MAGIC && system.f_type != XFS_SUPER_MAGIC) {
    GTEST_SKIP() << "this file system may cache whatever it is told";
  }
  constexpr int64_t kBytes = int64_t{8} << 20;
  const std::filesystem::path path = sealed_with(random_bytes(kBytes));
  get_all(*BlockFile::open(disk(), path));
  const disk_io::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  void* pages = mmap(nullptr, kBytes, PROT_READ, MAP_SHARED, file.number(), 0);
  ASSERT_NE(pages, MAP_FAILED);
  std::vector<unsigned char> resident(kBytes / sysconf(_SC_PAGESIZE));
  EXPECT_EQ(mincore(pages, kBytes, resident.data()), 0);
  munmap(pages, kBytes);
  EXPECT_LT(std::ranges::count(resident, 1), std::ssize(resident) / 4);
}

}  // namespace
}  // namespace hindsight::test
