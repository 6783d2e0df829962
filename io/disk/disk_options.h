#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>

namespace hindsight {

enum class IoMethod : uint8_t {
  kAuto,   ///< io_uring, or where that is refused, pread.
  kUring,  ///< io_uring or an error.
  kPread,  ///< A pool of threads that call pread and pwrite.
};

/// Internal. One system call on a file, as a fault injector sees it. kOpenDirect comes twice: for
/// the flag, and then, with `bytes` set, for a trial of it.
struct DiskCall {
  enum class Kind : uint8_t { kStartRing, kOpenDirect, kReserve, kRead, kWrite, kSync };

  Kind kind = Kind::kRead;
  std::filesystem::path file;  ///< For a scratch file, its folder.
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// Internal. What becomes of a call. By default it succeeds.
struct DiskFault {
  int error = 0;                   ///< Fails with this errno.
  int64_t most_bytes = INT64_MAX;  ///< Reports no more than this as moved.
  int64_t flipped_bit = -1;        ///< Of the bytes that a read returns, modulo their number.
};

struct DiskOptions {
  IoMethod method = IoMethod::kAuto;
  /// Where scratch files go; by default the cache folder, or without one, /var/tmp.
  std::filesystem::path scratch;

  // Internal.

  /// For tests. Called before each system call, from any thread.
  std::function<DiskFault(const DiskCall&)> faults;
};

}  // namespace hindsight
