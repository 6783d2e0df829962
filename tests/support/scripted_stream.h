#pragma once

#include <cstring>
#include <deque>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

#include <hindsight/runtime/worker_stream.h>

namespace hindsight::test {

/// Work without a thread. If `lazy`, it runs only when an event demands it; otherwise at once.
struct Backlog {
  /// One lock for all backlogs, since one's work waits for another's, and autograd's thread frees
  /// memory too.
  static std::scoped_lock<std::recursive_mutex> lock() {
    static std::recursive_mutex mutex;
    return std::scoped_lock(mutex);
  }

  void add(std::function<void()> task) {
    const auto locked = lock();
    tasks.push_back(std::move(task));
    ++queued;
    if (!lazy) run_until(queued);
  }

  void run_until(int64_t position) {
    const auto locked = lock();
    while (started < position) {
      const std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      ++started;
      task();
    }
  }

  bool lazy = false;
  std::deque<std::function<void()>> tasks;
  int64_t queued = 0;
  int64_t started = 0;
};

/// A stream over a Backlog.
class ScriptedStream : public Stream {
 public:
  explicit ScriptedStream(bool lazy) : backlog_(std::make_shared<Backlog>(Backlog{.lazy = lazy})) {}
  ~ScriptedStream() override {
    const auto locked = Backlog::lock();
    backlog_->lazy = false;
    backlog_->run_until(backlog_->queued);
  }

  const std::shared_ptr<Backlog>& backlog() const { return backlog_; }

  void run(std::function<void()> task) override {
    backlog_->add([task = std::move(task), failure = failure_] {
      try {
        if (!*failure) task();
      } catch (...) {
        *failure = std::current_exception();
      }
    });
  }
  void copy(void* to, const void* from, int64_t bytes) override {
    if (bytes > 0) ScriptedStream::run([=] { std::memcpy(to, from, bytes); });
  }
  void wait(const EventPtr& event) override {
    if (event) ScriptedStream::run([event] { event->synchronize(); });
  }
  EventPtr record() override {
    const auto locked = Backlog::lock();
    return std::make_shared<Mark>(backlog_, failure_);
  }

 private:
  using Failure = std::shared_ptr<std::exception_ptr>;

  struct Mark final : Event {
    Mark(std::shared_ptr<Backlog> work, Failure failure)
        : backlog(std::move(work)), position(backlog->queued), failure(std::move(failure)) {}

    void synchronize() const override {
      const auto locked = Backlog::lock();
      backlog->run_until(position);
      if (*failure) std::rethrow_exception(*failure);
    }

    std::shared_ptr<Backlog> backlog;
    int64_t position;
    Failure failure;
  };

  std::shared_ptr<Backlog> backlog_;
  Failure failure_ = std::make_shared<std::exception_ptr>();
};

/// Is to a WorkerStream what a CUDA stream is: its copies run as late as they may, and its host
/// work waits for them, on the calling thread.
class DriverStream final : public ScriptedStream {
 public:
  DriverStream() : ScriptedStream(/*lazy=*/true) {}

  void run(std::function<void()> task) override {
    synchronize();
    task();
  }
  void wait(const EventPtr& event) override { ScriptedStream::wait(WorkerStream::issued(event)); }
};

}  // namespace hindsight::test
