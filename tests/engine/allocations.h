#pragma once

// For holding the items of a plan against what a run really allocates.

#include <fstream>

#include <c10/core/CPUAllocator.h>
#include <malloc.h>

#include <hindsight/core/memory.h>
#include <hindsight/kernels/tensor_cache.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {

inline PlanItem planned(const RunPlan& plan, std::string_view name) {
  const auto found = std::ranges::find(plan.training, name, &PlanItem::name);
  return found == plan.training.end() ? PlanItem() : *found;
}

// A plan may be generous, but by no more than this factor.
inline ::testing::AssertionResult covers(int64_t foreseen, int64_t real, double factor = 1.05) {
  if (real > 0 && real <= foreseen &&
      static_cast<double>(foreseen) <= factor * static_cast<double>(real))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << foreseen << " bytes are planned, and " << real << " taken";
}

/// Counts what is in use on the heap and in PageBuffers, whether it is touched or not.
class Allocations : public ::testing::Test {
 protected:
  // An arena would hide what tensors take. While a TensorCache lives, no model brings it back.
  Allocations() { c10::SetCPUAllocator(c10::GetDefaultCPUAllocator()); }
  ~Allocations() override { c10::SetCPUAllocator(arena_); }

  void SetUp() override {
    const int64_t before = allocated();
    const PageBuffer pages(1 << 20);
    const std::vector<char> heap(1 << 20);
    if (allocated() - before < (2 << 20)) GTEST_SKIP() << "a sanitizer or the kernel hides them";
  }

  static int64_t allocated() {
    int64_t pages = 0;
    int64_t size = 0;
    std::ifstream mappings("/proc/self/smaps");
    // Only PageBuffers ask for huge pages.
    for (std::string line; std::getline(mappings, line);) {
      if (line.starts_with("Size:")) size = std::stoll(line.substr(5)) << 10;
      if (line.starts_with("VmFlags:") && line.find(" hg") != std::string::npos) pages += size;
    }
    const struct mallinfo2 heap = mallinfo2();
    return pages + static_cast<int64_t>(heap.uordblks + heap.hblkhd);
  }

  struct Held {
    RunPlan plan;
    int64_t bytes = 0;

    /// Less what malloc's own caches and headers may add to the difference.
    int64_t beyond(const Held& other) const { return bytes - other.bytes - (64 << 10); }
  };
  /// What a Trainer holds after its last epoch. A first one warms up what a process keeps for good.
  static Held held_by(const std::function<std::shared_ptr<ScalableGNN>()>& make,
                      const Dataset& data, const TrainOptions& options) {
    const auto model = make();
    Trainer(make(), data, options).fit();
    const int64_t before = allocated();
    Trainer trainer(model, data, options);
    trainer.fit();
    return {trainer.plan(), allocated() - before};
  }

 private:
  TensorCache cache_;
  c10::Allocator* arena_ = c10::GetCPUAllocator();
};

}  // namespace hindsight::test
