#include <hindsight/io/disk/file_lock.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

TEST(FileLock, ExcludesOthersWhileItLives) {
  const ScratchFolder folder;
  for (const std::filesystem::path& path : {folder / "file", folder.path()}) {
    std::optional<FileLock> lock = FileLock::try_lock(path);
    ASSERT_TRUE(lock);
    std::optional<FileLock> moved = std::exchange(lock, std::nullopt);
    EXPECT_FALSE(FileLock::try_lock(path));
    moved.reset();
    EXPECT_TRUE(FileLock::try_lock_existing(path));
  }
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
