#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/file_lock.h>

namespace hindsight {
namespace {

// NFS gives an exclusive lock only on what is open for writing. A local disk needs no such right.
int open_for_locking(const std::filesystem::path& path, int flags) {
  constexpr int kFlags = O_CLOEXEC | O_NONBLOCK;
  const int number = open(path.c_str(), kFlags | flags, 0666);
  if (number >= 0 || (errno != EACCES && errno != EROFS)) return number;
  const int cause = errno;
  const int read_only = open(path.c_str(), kFlags | O_RDONLY);
  if (read_only < 0) errno = cause;
  return read_only;
}

[[noreturn]] void fail_to_lock(const std::filesystem::path& path, int cause) {
  const std::string failure =
      fmt::format("cannot lock {}: {}", path.string(), disk_io::errno_text(cause));
  if (cause != ENOLCK && cause != ENOSYS && cause != EOPNOTSUPP) throw Error("{}", failure);
  throw InputError(
      "{}; its file system refuses locks, so point --out, --root or HINDSIGHT_CACHE to another, or "
      "have it mounted with them (Lustre with -o flock, NFS with its lock service)",
      failure);
}

bool still_named(const disk_io::Descriptor& file, const std::filesystem::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(file.number(), &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

std::optional<FileLock> FileLock::try_lock(const std::filesystem::path& path) {
  return acquire(path, O_RDWR | O_CREAT, LOCK_EX);
}

std::optional<FileLock> FileLock::try_lock_existing(const std::filesystem::path& path) {
  return acquire(path, O_RDWR, LOCK_EX);
}

std::optional<FileLock> FileLock::try_share(const std::filesystem::path& path) {
  return acquire(path, O_RDONLY, LOCK_SH);
}

FileLock FileLock::wait_for(const std::filesystem::path& path, std::string_view task,
                            const Reporter& reporter) {
  for (bool waited = false;; waited = true) {
    if (std::optional<FileLock> lock = try_lock(path)) {
      if (waited) reporter.progress(task, 1, 1);
      return std::move(*lock);
    }
    if (!waited) reporter.notice(task);
    reporter.progress(task, 0, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

std::optional<FileLock> FileLock::acquire(const std::filesystem::path& path, int open_flags,
                                          int operation) {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    disk_io::Descriptor file(open_for_locking(path, open_flags));
    if (!file.is_open() || flock(file.number(), operation | LOCK_NB) != 0) {
      const int cause = errno;
      if (cause == EWOULDBLOCK || (cause == ENOENT && (open_flags & O_CREAT) == 0))
        return std::nullopt;
      fail_to_lock(path, cause);
    }
    // The last holder may have removed the file after we opened it.
    if (still_named(file, path)) return FileLock(std::move(file));
  }
  throw Error("cannot lock {}: it keeps being replaced", path.string());
}

LockFile::LockFile(std::filesystem::path path)
    : path_(std::move(path)), lock_(FileLock::try_lock(path_)) {}

// The name goes while the lock is held, so that whoever comes next makes a file of their own.
LockFile::~LockFile() {
  if (held()) unlink(path_.c_str());
}

}  // namespace hindsight
