#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <hindsight/core/memory.h>
#include <hindsight/engine/probes/tensor_meter.h>

namespace hindsight {

class TensorMeter::Allocator final : public c10::Allocator {
 public:
  // Never destroyed, since tensors may outlive any meter.
  static Allocator& instance() {
    static auto* const allocator = new Allocator();
    return *allocator;
  }

  c10::DataPtr allocate(size_t size) override {
    constexpr int64_t kSmallestCounted = int64_t{64} << 10;
    const auto bytes = static_cast<int64_t>(size);
    const std::scoped_lock lock(mutex);
    const bool counts = bytes >= kSmallestCounted && std::this_thread::get_id() == owner;
    if (counts && held + bytes > limit) throw OverLimit();
    PageBuffer pages(counts ? bytes : 0);
    void* block = counts ? pages.data() : c10::alloc_cpu(size);
    if (counts) {
      blocks[block] = std::move(pages);
      held += bytes;
      peak = std::max(peak, held);
      recent_peak = std::max(recent_peak, held);
    }
    return {block, block, &release, c10::Device(c10::DeviceType::CPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  std::mutex turn;  // Held by the living meter.
  c10::Allocator* previous = nullptr;

  std::mutex mutex;  // Guards the rest.
  std::thread::id owner;
  std::map<void*, PageBuffer> blocks;
  int64_t limit = 0;
  int64_t held = 0;
  int64_t peak = 0;
  int64_t recent_peak = 0;

 private:
  static void release(void* block) {
    Allocator& self = instance();
    const std::scoped_lock lock(self.mutex);
    if (const auto counted = self.blocks.extract(block)) {
      self.held -= counted.mapped().size();
    } else {
      c10::free_cpu(block);
    }
  }
};

TensorMeter::TensorMeter(int64_t limit) : allocator_(&Allocator::instance()) {
  allocator_->turn.lock();
  const std::scoped_lock lock(allocator_->mutex);
  allocator_->owner = std::this_thread::get_id();
  allocator_->limit = limit;
  allocator_->peak = allocator_->held;
  allocator_->previous = c10::GetCPUAllocator();
  c10::SetCPUAllocator(allocator_);
}

TensorMeter::~TensorMeter() {
  c10::SetCPUAllocator(allocator_->previous);
  {
    // A tensor remembers its allocator, and may call it again to grow.
    const std::scoped_lock lock(allocator_->mutex);
    allocator_->owner = {};
  }
  allocator_->turn.unlock();
  release_free_heap();
}

int64_t TensorMeter::measure(const std::function<void()>& work) const {
  std::unique_lock lock(allocator_->mutex);
  const int64_t before = allocator_->recent_peak = allocator_->held;
  lock.unlock();
  work();
  lock.lock();
  return allocator_->recent_peak - before;
}

int64_t TensorMeter::peak() const {
  const std::scoped_lock lock(allocator_->mutex);
  return allocator_->peak;
}

}  // namespace hindsight
