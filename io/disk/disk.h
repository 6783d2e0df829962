#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include <hindsight/core/reporter.h>
#include <hindsight/io/storage.h>

namespace hindsight {

/// $HINDSIGHT_CACHE, else $XDG_CACHE_HOME/hindsight, else ~/.cache/hindsight; empty without a home.
std::filesystem::path cache_folder();

/// `path` if it exists, and otherwise the closest folder above it that does.
std::filesystem::path nearest_existing(const std::filesystem::path& path);

/// The bytes that this user may still write where `path` is, or would be made.
int64_t free_disk_bytes(const std::filesystem::path& path);
/// Whether two paths, which need not exist yet, draw on the same free bytes.
bool same_file_system(const std::filesystem::path& first, const std::filesystem::path& second);

/// Whether this process may use io_uring.
bool uring_available();

namespace disk_io {
class DiskContext;
}

/// Counts whole blocks and system calls, of reads and writes that have ended.
struct DiskTraffic {
  int64_t read_bytes = 0;
  int64_t written_bytes = 0;
  int64_t requests = 0;
};

/// The one way to the disk for data that must bypass the page cache. Thread-safe.
class Disk {
 public:
  /// The most memory that one read or write in progress holds, unless a single extent is longer.
  static constexpr int64_t kBytesPerCall = int64_t{8} << 20;

  /// Gives a notice if io_uring is refused, and one for the first file that refuses O_DIRECT.
  /// Throws InputError if `options` insist on io_uring and it is refused.
  explicit Disk(DiskOptions options = {}, Reporter reporter = {});
  Disk(const Disk&) = delete;
  Disk& operator=(const Disk&) = delete;
  ~Disk();

  /// kUring or kPread.
  IoMethod method() const;
  /// Where scratch files go. It need not exist yet.
  const std::filesystem::path& scratch_folder() const;
  DiskTraffic traffic() const;
  /// The queues and counters that this disk's files share.
  disk_io::DiskContext& context() const { return *context_; }

 private:
  std::unique_ptr<disk_io::DiskContext> context_;
};

}  // namespace hindsight
