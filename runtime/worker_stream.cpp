#include <future>
#include <utility>

#include <hindsight/runtime/worker_stream.h>

namespace hindsight {
namespace {

class PromisedEvent final : public Event {
 public:
  explicit PromisedEvent(std::shared_future<EventPtr> recorded) : recorded_(std::move(recorded)) {}

  // Each thread must read a shared future through a copy of its own.
  EventPtr recorded() const { return std::shared_future(recorded_).get(); }
  void synchronize() const override {
    if (const EventPtr event = recorded()) event->synchronize();
  }

 private:
  std::shared_future<EventPtr> recorded_;
};

}  // namespace

WorkerStream::WorkerStream(std::unique_ptr<Stream> driven, int threads)
    : driven_(std::move(driven)), worker_(threads) {}

void WorkerStream::issue(std::function<void()> call) {
  worker_.submit([this, call = std::move(call)]() mutable {
    try {
      // Moved out, so that what the call holds is released here and not with the future.
      if (const auto once = std::exchange(call, nullptr); !failure_) once();
    } catch (...) {
      failure_ = std::current_exception();
    }
  });
}

void WorkerStream::run(std::function<void()> task) {
  issue([this, task = std::move(task)]() mutable { driven_->run(std::move(task)); });
}

void WorkerStream::copy(void* to, const void* from, int64_t bytes) {
  issue([=, this] { driven_->copy(to, from, bytes); });
}

void WorkerStream::wait(const EventPtr& event) {
  if (event) issue([this, event] { driven_->wait(issued(event)); });
}

EventPtr WorkerStream::record() {
  return std::make_shared<PromisedEvent>(worker_.submit([this] {
    if (failure_) std::rethrow_exception(failure_);
    return driven_->record();
  }));
}

void WorkerStream::hold(std::shared_ptr<const void> object) {
  issue([object = std::move(object)] {});
}

EventPtr WorkerStream::issued(const EventPtr& event) {
  const auto* promised = dynamic_cast<const PromisedEvent*>(event.get());
  return promised != nullptr ? promised->recorded() : event;
}

}  // namespace hindsight
