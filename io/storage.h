#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

// How rows that do not fit in RAM are encoded, cached and read.

namespace hindsight {

enum class IoMethod : uint8_t {
  kAuto,   ///< io_uring, or where that is refused, pread.
  kUring,  ///< io_uring or an error.
  kPread,  ///< A pool of threads that call pread and pwrite.
};

class FaultInjector;

struct DiskOptions {
  IoMethod method = IoMethod::kAuto;
  /// Where scratch files go; by default the cache folder, or without one, /var/tmp.
  std::filesystem::path scratch;
  /// Makes chosen system calls fail. Only tests set it.
  std::shared_ptr<const FaultInjector> faults;
};

/// How a row of numbers is stored. Computation is in float32 whatever the type.
enum class RowType : uint8_t {
  kFp32,
  kBf16,
  kInt8,  ///< Multiples from -127 to 127 of a float32 scale, one scale to a row.
  kFp16,
};

/// Which rows a cache keeps.
enum class CachePolicy : uint8_t {
  kPlanned,  ///< Those that the known order of batches needs soonest.
  kLru,
  kLfu,
  /// As kLfu, but hits count up to ten, and the tenth makes a row permanent.
  kLfuOpt,
};

/// Rows that were asked of a cache, and those among them that it had.
struct CacheCounts {
  int64_t requests = 0;
  int64_t hits = 0;

  CacheCounts& operator+=(const CacheCounts& other) {
    requests += other.requests;
    hits += other.hits;
    return *this;
  }
};

}  // namespace hindsight
