#pragma once

// Devices that run work in every order that a Stream's contract allows.

#include <bitset>
#include <chrono>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include <hindsight/core/random.h>
#include <hindsight/runtime/stream.h>
#include <hindsight/tests/support/scripted_stream.h>

namespace hindsight::test {

/// Mostly none; now and then long enough for another thread to overtake.
inline std::chrono::microseconds random_delay(Random& random) {
  return std::chrono::microseconds(random.below(6) == 0 ? random.below(200) : 0);
}

/// A worker thread that dawdles before its tasks and copies.
class DelayedStream final : public Stream {
 public:
  explicit DelayedStream(RandomKey key) : random_(key) {}

  void run(std::function<void()> task) override {
    dawdle();
    worker_->run(std::move(task));
  }
  void copy(void* to, const void* from, int64_t bytes) override {
    dawdle();
    worker_->copy(to, from, bytes);
  }
  void wait(const EventPtr& event) override { worker_->wait(event); }
  EventPtr record() override { return worker_->record(); }

 private:
  void dawdle() {
    worker_->run([delay = random_delay(random_)] { std::this_thread::sleep_for(delay); });
  }

  Random random_;
  std::unique_ptr<Stream> worker_ = cpu_device(Transfers::kAsync)->make_stream();
};

/// A device whose streams come from `make(0)`, `make(1)` and so on. The first one computes.
class TestDevice final : public Device {
 public:
  explicit TestDevice(std::function<std::unique_ptr<Stream>(int)> make)
      : make_(std::move(make)), compute_(make_(0)) {}

  Stream& compute_stream() override { return *compute_; }
  std::unique_ptr<Stream> make_stream() override { return make_(++streams_); }
  std::shared_ptr<std::byte> allocate_staging(int64_t bytes) override {
    return cpu_device(Transfers::kSync)->allocate_staging(bytes);
  }

 private:
  std::function<std::unique_ptr<Stream>(int)> make_;
  std::unique_ptr<Stream> compute_;
  int streams_ = 0;
};

/// As on a GPU, even the compute stream runs behind the calling thread.
inline std::shared_ptr<Device> delayed_device(uint64_t seed) {
  return std::make_shared<TestDevice>(
      [seed](int stream) { return std::make_unique<DelayedStream>(RandomKey(seed).with(stream)); });
}

/// Streams as a GPU has them: the caller drives the first, and workers drive the others.
inline std::shared_ptr<Device> driven_device() {
  return std::make_shared<TestDevice>([](int stream) -> std::unique_ptr<Stream> {
    auto driver = std::make_unique<DriverStream>();
    if (stream == 0) return driver;
    return std::make_unique<WorkerStream>(std::move(driver));
  });
}

/// Bit `i` of `lazy` says whether stream `i` runs as late as it may, or as early.
inline std::shared_ptr<Device> scripted_device(std::bitset<3> lazy) {
  return std::make_shared<TestDevice>(
      [lazy](int stream) { return std::make_unique<ScriptedStream>(lazy.test(stream)); });
}

}  // namespace hindsight::test
