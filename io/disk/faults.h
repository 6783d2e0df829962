#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <utility>

#include <hindsight/io/storage.h>

namespace hindsight {

/// One system call on a file, as a fault injector sees it. kOpenDirect comes twice: when O_DIRECT
/// is set, and then, with `bytes` set, when a first transfer tries it out.
struct DiskCall {
  enum class Kind : uint8_t { kStartRing, kOpenDirect, kReserve, kRead, kWrite, kSync };

  Kind kind = Kind::kRead;
  std::filesystem::path file;  ///< For a scratch file, its folder.
  int64_t offset = 0;
  int64_t bytes = 0;
};

/// What becomes of a call. By default it succeeds.
struct DiskFault {
  int error = 0;                   ///< Fails with this errno.
  int64_t most_bytes = INT64_MAX;  ///< Reports no more than this as moved.
  int64_t flipped_bit = -1;        ///< The bit of a read's result to flip, modulo its length.
};

/// Is asked before each system call, from any thread, what is to become of it.
class FaultInjector {
 public:
  using Decide = std::function<DiskFault(const DiskCall&)>;

  explicit FaultInjector(Decide decide) : decide_(std::move(decide)) {}
  DiskFault operator()(const DiskCall& call) const { return decide_(call); }

 private:
  Decide decide_;
};

/// A value for DiskOptions::faults.
inline std::shared_ptr<const FaultInjector> inject_faults(FaultInjector::Decide decide) {
  return std::make_shared<const FaultInjector>(std::move(decide));
}

}  // namespace hindsight
