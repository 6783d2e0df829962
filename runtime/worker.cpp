#include <hindsight/core/parallel.h>
#include <hindsight/runtime/worker.h>

namespace hindsight {

Worker::Worker(int threads)
    : thread_([this, threads](const std::stop_token& closing) { work(threads, closing); }) {}

void Worker::enqueue(std::packaged_task<void()> task) {
  {
    const std::scoped_lock lock(mutex_);
    queue_.push_back(std::move(task));
  }
  changed_.notify_one();
}

void Worker::work(int threads, const std::stop_token& closing) {
  if (threads > 1) {
    set_thread_count(threads);
  } else {
    make_this_thread_serial();
  }
  while (true) {
    std::unique_lock lock(mutex_);
    if (!changed_.wait(lock, closing, [this] { return !queue_.empty(); })) return;
    std::packaged_task<void()> task = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    task();
  }
}

}  // namespace hindsight
