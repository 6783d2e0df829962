#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include <hindsight/core/reporter.h>
#include <hindsight/io/disk/descriptor.h>

namespace hindsight {

/// An advisory lock on a regular file. Folders are never locked, since NFS and Lustre keep such a
/// lock to one machine. It ends with this object or the process, however that dies, and it follows
/// the file through a rename. Two locks in one process exclude each other as those of two would.
class FileLock {
 public:
  /// Empty if someone else holds the lock. Creates a missing file. Throws InputError, with the
  /// remedy, if the file system refuses locks, and Error on other failures.
  static std::optional<FileLock> try_lock(const std::filesystem::path& path);
  /// As try_lock, but also empty if there is nothing at `path`.
  static std::optional<FileLock> try_lock_existing(const std::filesystem::path& path);
  /// As try_lock_existing, for a lock that many may hold at once, and that excludes the others.
  static std::optional<FileLock> try_share(const std::filesystem::path& path);
  /// As try_lock, but waits, and reports that as `task`.
  static FileLock wait_for(const std::filesystem::path& path, std::string_view task,
                           const Reporter& reporter);

 private:
  explicit FileLock(disk_io::Descriptor file) : file_(std::move(file)) {}
  static std::optional<FileLock> acquire(const std::filesystem::path& path, int open_flags,
                                         int operation);

  disk_io::Descriptor file_;
};

/// A lock on a file that exists only for that, and is removed when the lock ends.
class LockFile {
 public:
  /// Throws as FileLock::try_lock does.
  explicit LockFile(std::filesystem::path path);
  LockFile(const LockFile&) = delete;
  LockFile& operator=(const LockFile&) = delete;
  ~LockFile();

  /// False if someone else has the lock.
  bool held() const { return lock_.has_value(); }

 private:
  std::filesystem::path path_;
  std::optional<FileLock> lock_;
};

}  // namespace hindsight
