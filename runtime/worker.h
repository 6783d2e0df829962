#pragma once

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

namespace hindsight {

/// A background thread that runs tasks in order. Destroying it finishes the queue first.
class Worker {
 public:
  Worker() : Worker(1) {}
  /// Parallel loops in its tasks get `threads` threads.
  explicit Worker(int threads);

  /// The future gives what `task` returns or throws.
  template <typename Task>
  auto submit(Task task) {
    std::packaged_task<decltype(task())()> packaged(std::move(task));
    auto result = packaged.get_future();
    enqueue(std::packaged_task<void()>(std::move(packaged)));
    return result;
  }

 private:
  void enqueue(std::packaged_task<void()> task);
  void work(int threads, const std::stop_token& closing);

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::packaged_task<void()>> queue_;
  std::jthread thread_;  // Last, so that it finishes before the rest is destroyed.
};

}  // namespace hindsight
