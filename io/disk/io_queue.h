#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace hindsight::disk_io {

/// One pread or pwrite.
struct IoRequest {
  int tag = 0;
  bool write = false;
  bool buffered = false;  ///< Passes through the page cache, and should not stay there.
  int descriptor = -1;
  std::byte* data = nullptr;
  int64_t offset = 0;
  int64_t bytes = 0;
};

struct IoResult {
  int tag = 0;
  int64_t moved = 0;  ///< Bytes, or a negated errno.
};

/// Runs system calls in the background and in any order, for one thread at a time. It retries
/// nothing, and must be empty when it is destroyed.
class IoQueue {
 public:
  /// The most requests that may be pushed and not yet collected.
  static constexpr int kDepth = 128;

  IoQueue() = default;
  IoQueue(const IoQueue&) = delete;
  IoQueue& operator=(const IoQueue&) = delete;
  virtual ~IoQueue() = default;

  virtual void push(const IoRequest& request) = 0;
  /// Starts what was pushed.
  virtual void submit() = 0;
  /// Submits, waits for about `wanted` results, and appends all that have arrived: at least one.
  virtual void collect(int wanted, std::vector<IoResult>& results) = 0;
};

/// Throws std::system_error if the kernel refuses io_uring, or is too old to read through it.
std::unique_ptr<IoQueue> make_uring_queue();

}  // namespace hindsight::disk_io
