#pragma once

#include <cstdint>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/device/lanes.h>

namespace hindsight::device {

/// The random keys of a training step, in the device's memory. Kernels that are recorded read
/// theirs from here, so that a replay draws what its own step would have drawn.
class StepKeys {
 public:
  StepKeys(int layers, at::Device where);

  /// Queues the writing of all the keys that follow from `step`.
  void begin_step(RandomKey step);

  /// While it lives, `slot_of` looks in `keys`.
  class Recording {
   public:
    explicit Recording(const StepKeys& keys);
    Recording(const Recording&) = delete;
    Recording& operator=(const Recording&) = delete;
    ~Recording();

    /// False once a kernel has had a key that is not among them, and so would repeat its draws.
    bool complete() const { return complete_; }
    const RandomKey* find(RandomKey key);

   private:
    const StepKeys* keys_;
    bool complete_ = true;
  };

 private:
  RandomKey step_;
  at::Tensor stored_;
};

/// What a kernel that is launched now takes for `key`.
KeySlot slot_of(RandomKey key);

Dropping dropping(RowDropout dropout);

}  // namespace hindsight::device
