#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include <hindsight/runtime/accelerator.h>

namespace hindsight {

/// Device memory that a transfer stream is filling.
struct Arrival {
  EventPtr event;
  std::vector<DeviceMemory> memory;

  /// Hands the memory to the compute stream, whose later work waits for it. The host waits only
  /// until the copies have been issued.
  void join(Accelerator& accelerator) const;
};

/// Sends arrays of any size to an accelerator, through a ring of staging buffers. One stream
/// fills them while another copies them, and small arrays share a buffer. One thread queues them.
class Uploader {
 public:
  static constexpr size_t kBuffers = 3;

  /// Writes items `begin` to `end - 1` to `to`. It runs later, as a task of a Stream does.
  using Fill = std::function<void(int64_t begin, int64_t end, std::byte* to)>;

  explicit Uploader(std::shared_ptr<Accelerator> accelerator, int64_t buffer_bytes = 4 << 20);

  Accelerator& accelerator() const { return *accelerator_; }

  /// Queues `items` of `item_bytes` each, and adds them to `arrival`.
  DeviceMemory send(int64_t items, int64_t item_bytes, const Fill& fill, Arrival& arrival);

 private:
  struct Buffer {
    std::shared_ptr<std::byte> memory;
    EventPtr copied;
  };

  void take_next_buffer();

  std::shared_ptr<Accelerator> accelerator_;
  int64_t buffer_bytes_;
  std::array<Buffer, kBuffers> ring_;
  size_t current_ = 0;
  int64_t used_ = 0;  // The bytes of the current buffer that are taken.
  // The streams are declared after the ring, so that they finish before it is freed.
  std::unique_ptr<Stream> fills_;
  std::unique_ptr<Stream> copies_;
};

}  // namespace hindsight
