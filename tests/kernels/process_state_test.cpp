// The settings that kernels keep for the whole process.

#include <optional>

#include <c10/core/CPUAllocator.h>

#include <hindsight/kernels/precision_scope.h>
#include <hindsight/kernels/tensor_cache.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using ProcessState = KernelTest;

TEST_F(ProcessState, EverySimdLevelCanBeForced) {
  const std::vector<std::string> levels = simd_levels();
  ASSERT_FALSE(levels.empty());
  EXPECT_EQ(simd_level(), levels.front());
  for (const std::string& level : levels) {
    set_simd_level(level);
    EXPECT_EQ(simd_level(), level);
    EXPECT_EQ(simd_levels(), levels);
  }
}

TEST_F(ProcessState, Tf32LeavesPyTorchsOwnSettingsAsTheyWere) {
  using enum at::Float32Precision;
  using at::Float32Backend;
  using at::Float32Op;
  at::Context& context = at::globalContext();
  const auto products = [&] {
    return context.float32Precision(Float32Backend::CUDA, Float32Op::MATMUL);
  };
  const auto use_tf32 = [&] {
    const PrecisionScope scope(Precision::kTf32, at::kCUDA);
    EXPECT_EQ(products(), TF32);
  };
  for (const at::Float32Precision chosen : {TF32, IEEE, NONE}) {
    context.setFloat32Precision(Float32Backend::CUDA, Float32Op::MATMUL, chosen);
    use_tf32();
    EXPECT_EQ(products(), chosen);
  }
  context.setFloat32Precision(Float32Backend::GENERIC, Float32Op::ALL, TF32);
  use_tf32();
  context.setFloat32Precision(Float32Backend::GENERIC, Float32Op::ALL, NONE);
  EXPECT_EQ(products(), NONE) << "products must go on following the setting for all";
  EXPECT_FALSE(context.allowTF32CuBLAS());
}

TEST_F(ProcessState, TheLastTensorCacheRestoresTheAllocatorAndTensorsOutliveIt) {
  constexpr int64_t kLarge = 1'000'000;
  const c10::Allocator* original = c10::GetCPUAllocator();
  at::Tensor earlier = at::ones({kLarge});
  std::optional<TensorCache> first(std::in_place);
  std::optional<TensorCache> copy = first;
  first.reset();
  EXPECT_NE(c10::GetCPUAllocator(), original);
  earlier.reset();

#ifndef __SANITIZE_ADDRESS__  // There the arena is off.
  // Fresh pages would be zero.
  const void* freed = at::full({kLarge}, 5.0).const_data_ptr();
  const at::Tensor reused = at::empty({kLarge / 2});
  EXPECT_EQ(reused.const_data_ptr(), freed);
  EXPECT_TRUE(reused.eq(5).all().item<bool>());
#endif

  const Tensors survivors{at::full({kLarge}, 2.0), at::full({3}, 2.0), at::empty({0})};
  copy.reset();
  EXPECT_EQ(c10::GetCPUAllocator(), original);
  for (const at::Tensor& tensor : survivors) {
    const int64_t size = tensor.numel();
    tensor.resize_({2 * kLarge});  // Asks the tensor's own allocator again.
    EXPECT_TRUE(tensor.slice(0, 0, size).eq(2).all().item<bool>());
  }
}

}  // namespace
}  // namespace hindsight::test
