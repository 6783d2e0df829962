#include <cerrno>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/file_lock.h>

namespace hindsight {
namespace {

// NFS locks only what is open for writing, which folders and read-only files cannot be.
int open_for_locking(const std::filesystem::path& path, bool create) {
  constexpr int kFlags = O_CLOEXEC | O_NONBLOCK;
  const int number = open(path.c_str(), kFlags | O_RDWR | (create ? O_CREAT : 0), 0666);
  if (number >= 0) return number;
  const int cause = errno;
  const int read_only = open(path.c_str(), kFlags | O_RDONLY);
  if (read_only < 0 && create) errno = cause;
  return read_only;
}

bool still_named(const disk_io::Descriptor& file, const std::filesystem::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(file.number(), &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

std::optional<FileLock> FileLock::try_lock(const std::filesystem::path& path) {
  return acquire(path, true);
}

std::optional<FileLock> FileLock::try_lock_existing(const std::filesystem::path& path) {
  return acquire(path, false);
}

std::optional<FileLock> FileLock::acquire(const std::filesystem::path& path, bool create) {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    disk_io::Descriptor file(open_for_locking(path, create));
    if (!file.is_open() || flock(file.number(), LOCK_EX | LOCK_NB) != 0) {
      const int cause = errno;
      if (cause == EWOULDBLOCK || (cause == ENOENT && !create)) return std::nullopt;
      throw Error("cannot lock {}: {}", path.string(), disk_io::errno_text(cause));
    }
    // The last holder may have removed the file after we opened it.
    if (still_named(file, path)) return FileLock(std::move(file));
  }
  throw Error("cannot lock {}: it keeps being replaced", path.string());
}

}  // namespace hindsight
