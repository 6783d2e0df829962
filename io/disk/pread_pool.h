#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include <hindsight/io/disk/io_queue.h>

namespace hindsight::disk_io {

/// Threads that call pread and pwrite for any number of queues. They start when they are needed.
class PreadPool {
 public:
  PreadPool() = default;
  PreadPool(const PreadPool&) = delete;
  PreadPool& operator=(const PreadPool&) = delete;
  ~PreadPool();

  /// The queue must not outlive the pool.
  std::unique_ptr<IoQueue> make_queue();

 private:
  class Queue;
  struct Job {
    IoRequest request;
    Queue* queue = nullptr;
  };

  void add_threads(size_t wanted);
  void work();

  std::mutex mutex_;  ///< Guards the results of every queue, too.
  std::condition_variable has_jobs_;
  std::deque<Job> jobs_;
  std::vector<std::thread> threads_;
  size_t running_ = 0;
  bool stopping_ = false;
};

}  // namespace hindsight::disk_io
