#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include <hindsight/io/disk/descriptor.h>

namespace hindsight {

/// An exclusive advisory lock on a file or folder. It ends with this object or the process, however
/// that dies, and it follows the file through a rename. Two locks in one process exclude each
/// other.
class FileLock {
 public:
  /// Empty if someone else holds the lock. Creates a missing file; throws Error on other failures.
  static std::optional<FileLock> try_lock(const std::filesystem::path& path);
  /// As try_lock, but also empty if there is nothing at `path`.
  static std::optional<FileLock> try_lock_existing(const std::filesystem::path& path);

 private:
  explicit FileLock(disk_io::Descriptor file) : file_(std::move(file)) {}
  static std::optional<FileLock> acquire(const std::filesystem::path& path, bool create);

  disk_io::Descriptor file_;
};

}  // namespace hindsight
