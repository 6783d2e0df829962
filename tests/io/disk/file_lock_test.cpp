#include <array>
#include <iostream>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <hindsight/io/disk/file_lock.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(FileLock, ExcludesOthersWhileItLives) {
  const ScratchFolder folder;
  const std::filesystem::path path = folder / "file";
  std::optional<FileLock> lock = FileLock::try_lock(path);
  ASSERT_TRUE(lock);
  std::optional<FileLock> moved = std::exchange(lock, std::nullopt);
  EXPECT_FALSE(FileLock::try_lock(path));
  EXPECT_FALSE(FileLock::try_share(path));
  moved.reset();
  EXPECT_TRUE(FileLock::try_lock_existing(path));

  const std::optional<FileLock> shared = FileLock::try_share(path);
  EXPECT_TRUE(shared && FileLock::try_share(path));
  EXPECT_FALSE(FileLock::try_lock(path));
}

TEST(FileLock, IsNeverTakenOnAFolder) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { FileLock::try_lock(folder.path()); }, Refuses<Error>("Is a directory"));
}

TEST(LockFile, IsRemovedOnlyByItsHolder) {
  const ScratchFolder folder;
  {
    const LockFile first(folder / "lock");
    EXPECT_TRUE(first.held());
    EXPECT_FALSE(LockFile(folder / "lock").held());
    EXPECT_TRUE(std::filesystem::exists(folder / "lock"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

// The kernel itself answers as NFS does without its lock service.
[[noreturn]] void lock_where_locks_are_refused(const std::filesystem::path& path) {
  std::array<sock_filter, 4> rules{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_flock, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOLCK),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{.len = rules.size(), .filter = rules.data()};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
  try {
    FileLock::try_lock(path);
  } catch (const InputError& refusal) {
    std::cerr << refusal.what();
  }
  _exit(0);
}

TEST(FileLock, SaysWhatToDoWhereLocksAreRefused) {
  const ScratchFolder folder;
  EXPECT_EXIT(lock_where_locks_are_refused(folder / "file"), ::testing::ExitedWithCode(0),
              "refuses locks.*HINDSIGHT_CACHE.*-o flock");
}

TEST(FileLock, CreatesOnlyWhatItShould) {
  const ScratchFolder folder;
  EXPECT_FALSE(FileLock::try_lock_existing(folder / "file"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_THAT([&] { FileLock::try_lock(folder / "no/file"); },
              Refuses<Error>("no/file", "No such file"));
}

}  // namespace
}  // namespace hindsight::test
