#include <atomic>
#include <cstdint>
#include <mutex>

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <hindsight/kernels/tensor_cache.h>
#include <hindsight/runtime/arena.h>

namespace hindsight {
namespace {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kSmallestCached = SIZE_MAX;  // The sanitizer must see every block.
#else
constexpr size_t kSmallestCached = size_t{64} << 10U;
#endif

class ArenaAllocator final : public c10::Allocator {
 public:
  // Never destroyed: static tensors may be freed after any static of ours.
  static ArenaAllocator& instance() {
    static auto* const allocator = new ArenaAllocator();
    return *allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    void* block = bytes < kSmallestCached ? c10::alloc_cpu(bytes)
                                          : arena_.allocate(static_cast<int64_t>(bytes));
    return {block, block, &release, c10::Device(c10::DeviceType::CPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &release; }
  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  void add_user() {
    const std::scoped_lock lock(mutex_);
    if (users_++ > 0) return;
    previous_ = c10::GetCPUAllocator();
    c10::SetCPUAllocator(this);
  }

  void remove_user() {
    const std::scoped_lock lock(mutex_);
    if (--users_ > 0) return;
    if (c10::GetCPUAllocator() == this) c10::SetCPUAllocator(previous_);
    arena_.trim();
  }

 private:
  static void release(void* block) {
    ArenaAllocator& self = instance();
    if (!self.arena_.release(block)) {
      c10::free_cpu(block);
    } else if (self.users_ == 0) {
      self.arena_.trim();
    }
  }

  Arena arena_;
  std::mutex mutex_;
  std::atomic<int> users_ = 0;
  c10::Allocator* previous_ = nullptr;
};

}  // namespace

TensorCache::TensorCache() { ArenaAllocator::instance().add_user(); }
TensorCache::~TensorCache() { ArenaAllocator::instance().remove_user(); }

}  // namespace hindsight
