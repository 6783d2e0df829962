#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/runtime/devices.h>
#include <hindsight/runtime/ranks.h>
#include <hindsight/runtime/row_gather.h>
#include <hindsight/runtime/stream.h>

namespace hindsight {

using DeviceMemory = std::shared_ptr<std::byte>;

/// Records work of the compute stream, so that it can be queued again at little cost to the host.
/// What the work allocates may lie in the same memory for all recordings.
class Recorder {
 public:
  /// It must not outlive its Recorder.
  using Replay = std::function<void()>;

  virtual ~Recorder() = default;

  /// Queues `work` once. It may only launch kernels, and neither upload nor read back.
  virtual Replay record(const std::function<void()>& work) = 0;
};

/// A Device with memory of its own, which the host reaches only through its streams' copies.
class Accelerator : public Device {
 public:
  Accelerator* accelerator() final { return this; }

  /// What LibTorch calls it, such as "cuda:0".
  virtual std::string name() const = 0;

  /// Memory that `stream` may use from now on. Once it is released it may be reused at once, by
  /// work that comes later on the compute stream if it was allocated there.
  virtual DeviceMemory allocate(Stream& stream, int64_t bytes) = 0;
  /// Keeps `memory` from reuse until `stream` is done with it. For the compute stream that covers
  /// all that is queued at the release. For any other it covers what is queued by now, so call it
  /// after the last copy, even on the stream that the memory was allocated for.
  virtual void retain(Stream& stream, const DeviceMemory& memory) = 0;

  /// Queues on `stream` a gather from staging memory. The ids and the target are its own memory.
  virtual void gather(Stream& stream, const RowGather& rows) = 0;
  /// Whether `gather` can read this staging memory.
  virtual bool can_gather_from(const void* staging) const = 0;

  virtual std::unique_ptr<Recorder> make_recorder() = 0;

  /// A point in the compute stream that knows when it was passed.
  virtual EventPtr record_time() = 0;
  /// Waits for two such points.
  virtual double seconds_between(const Event& earlier, const Event& later) = 0;

  virtual int64_t free_bytes() const = 0;
  /// The most that has been taken from the device at once, with what an allocator keeps in reserve.
  virtual int64_t peak_bytes() const = 0;
};

/// Throws InputError if no machine could have a device of this name.
void validate_device_name(std::string_view name);

/// The device that this rank should open. Among several ranks, "auto" and "cuda" become GPU number
/// (local rank modulo the number of GPUs); any other `name` stays. Warns if `name` puts all ranks
/// on one of several GPUs.
std::string device_of_rank(const std::string& name, const Ranks& ranks,
                           const Reporter& reporter = {}, GpuSupport (*support)() = gpu_support);

}  // namespace hindsight
