#include <cstring>

#include <hindsight/core/memory.h>
#include <hindsight/core/parallel.h>
#include <hindsight/runtime/worker_stream.h>

namespace hindsight {
namespace {

// Runs work at once, so it is over, or has thrown, when the call that queues it returns.
class InlineStream final : public Stream {
 public:
  void run(std::function<void()> task) override { task(); }
  void copy(void* to, const void* from, int64_t bytes) override {
    parallel_for(bytes, 1 << 18, [&](int64_t begin, int64_t end) {
      std::memcpy(static_cast<std::byte*>(to) + begin, static_cast<const std::byte*>(from) + begin,
                  end - begin);
    });
  }
  void wait(const EventPtr& event) override {
    if (event) event->synchronize();
  }
  EventPtr record() override { return nullptr; }
};

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(Transfers transfers) : transfers_(transfers) {}

  Stream& compute_stream() override { return compute_; }
  std::unique_ptr<Stream> make_stream() override {
    auto stream = std::make_unique<InlineStream>();
    if (transfers_ == Transfers::kSync) return stream;
    return std::make_unique<WorkerStream>(std::move(stream));
  }
  std::shared_ptr<std::byte> allocate_staging(int64_t bytes) override {
    const auto pages = std::make_shared<PageBuffer>(bytes);
    return {pages, pages->data()};
  }

 private:
  Transfers transfers_;
  InlineStream compute_;
};

}  // namespace

std::shared_ptr<Device> cpu_device(Transfers transfers) {
  return std::make_shared<CpuDevice>(transfers);
}

}  // namespace hindsight
