#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include <hindsight/runtime/devices.h>

namespace hindsight {

/// A point in a stream.
class Event {
 public:
  virtual ~Event() = default;

  /// Blocks until all work queued before the point is over, and rethrows its failure, if any.
  virtual void synchronize() const = 0;
};

/// Null stands for an event that has already passed.
using EventPtr = std::shared_ptr<const Event>;

/// A queue of work that runs in order, perhaps later and on another thread. Only events order two
/// streams. After a failure, later tasks are skipped and every later event carries that failure.
///
/// One thread queues work. Destroying a stream waits for what is queued.
class Stream {
 public:
  virtual ~Stream() = default;

  /// Queues work on host memory. It must call neither LibTorch nor the device.
  virtual void run(std::function<void()> task) = 0;
  /// Queues a copy. Both ranges must stay valid until it is over.
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;
  /// Holds back later work until `event` has passed. On the compute stream the caller may have to
  /// wait for the host work before `event`, and then gets its failure.
  virtual void wait(const EventPtr& event) = 0;
  virtual EventPtr record() = 0;

  void synchronize() {
    if (const EventPtr event = record()) event->synchronize();
  }
};

class Accelerator;

/// Where a model computes, as far as moving rows to and from it is concerned.
class Device {
 public:
  virtual ~Device() = default;

  /// The stream that the model's own operations run on.
  virtual Stream& compute_stream() = 0;
  virtual std::unique_ptr<Stream> make_stream() = 0;
  /// Zeroed host memory, aligned to 64 bytes, that the device copies to and from at full speed.
  virtual std::shared_ptr<std::byte> allocate_staging(int64_t bytes) = 0;

  /// This device, if it has memory of its own; null if it computes on the host's.
  virtual Accelerator* accelerator() { return nullptr; }
};

/// The CPU. Its compute stream is the calling thread; with kAsync each other stream is a worker.
std::shared_ptr<Device> cpu_device(Transfers transfers);

}  // namespace hindsight
