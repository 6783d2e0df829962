#pragma once

#include <exception>
#include <functional>
#include <memory>

#include <hindsight/runtime/stream.h>
#include <hindsight/runtime/worker.h>

namespace hindsight {

/// Drives another stream from a thread of its own, so that the caller never waits for host work.
///
/// The driven stream may block in any call. For a GPU it is a CUDA stream whose `run` waits for the
/// earlier copies and then works on the calling thread. A slow task thus holds up no other stream,
/// and a copy is issued only once the tasks before it are over, which unpinned memory needs.
class WorkerStream final : public Stream {
 public:
  /// Parallel loops in tasks get `threads` threads.
  explicit WorkerStream(std::unique_ptr<Stream> driven, int threads = 1);

  void run(std::function<void()> task) override;
  void copy(void* to, const void* from, int64_t bytes) override;
  void wait(const EventPtr& event) override;
  EventPtr record() override;

  /// Queues a call of the driven stream's driver, which unlike a task waits for nothing.
  void issue(std::function<void()> call);
  /// Keeps `object` alive until all that is queued by now has been issued to the driven stream.
  void hold(std::shared_ptr<const void> object);

  Stream& driven() const { return *driven_; }

  /// For an event of a WorkerStream, blocks until its driven stream has recorded it, and gives that
  /// stream's own event or throws the failure before it. Any other event is given back as it is.
  static EventPtr issued(const EventPtr& event);

 private:
  std::unique_ptr<Stream> driven_;
  std::exception_ptr failure_;  // Only the worker touches it.
  Worker worker_;               // It is last, so that it finishes before the rest is destroyed.
};

}  // namespace hindsight
