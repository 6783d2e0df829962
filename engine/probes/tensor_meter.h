#pragma once

#include <cstdint>
#include <functional>
#include <new>

namespace hindsight {

/// While it lives, counts LibTorch's large CPU tensors, and keeps them within a limit. They come
/// straight from the system and go back to it, since an arena or the heap would keep their pages.
class TensorMeter {
 public:
  /// Thrown, on this thread, in place of an allocation that would pass the limit.
  struct OverLimit : std::bad_alloc {};

  explicit TensorMeter(int64_t limit);
  TensorMeter(const TensorMeter&) = delete;
  TensorMeter& operator=(const TensorMeter&) = delete;
  ~TensorMeter();

  /// Runs `work`, and returns the most bytes that it added at any time.
  int64_t measure(const std::function<void()>& work) const;
  /// The most that was held at once since the meter was made.
  int64_t peak() const;

 private:
  class Allocator;
  Allocator* allocator_;
};

}  // namespace hindsight
