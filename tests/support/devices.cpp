#include <cstdlib>

#include <ATen/Context.h>

#include <hindsight/tests/support/devices.h>
#include <hindsight/tests/support/stand_in.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

std::shared_ptr<Accelerator>& current_accelerator() {
  static std::shared_ptr<Accelerator> accelerator;
  return accelerator;
}

GpuAggregation& current_aggregation() {
  static GpuAggregation aggregation = GpuAggregation::kCusparse;
  return aggregation;
}

}  // namespace

GpuAggregation test_aggregation() {
  set_stand_in_jitter(current_aggregation() == GpuAggregation::kCusparse);
  return current_aggregation();
}

void require_repeatable_bits() {
  current_aggregation() = GpuAggregation::kOwn;
  set_stand_in_jitter(false);
}

const std::shared_ptr<Accelerator>& test_accelerator() { return current_accelerator(); }

c10::Device test_device() { return {device_name(test_accelerator().get())}; }

void DeviceTest::SetUp() {
  if (GetParam() == "stand_in") {
    if (!gpu_support().gpus.empty())
      GTEST_SKIP() << "LibTorch allows one kind of accelerator, and there is a GPU";
    enable_stand_in_tensors();
    current_accelerator() = std::make_shared<StandIn>();
  } else if (GetParam() == "cuda") {
    if (const GpuSupport support = gpu_support(); support.gpus.empty()) {
      // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing sets it
      ASSERT_EQ(std::getenv("HINDSIGHT_REQUIRE_GPU"), nullptr) << support.why_none;
      GTEST_SKIP() << "no GPU: " << support.why_none;
    }
    current_accelerator() = open_accelerator("cuda");
    // Some tests compare bits, and LibTorch's scatters would use atomics.
    at::globalContext().setDeterministicAlgorithms(true, /*warn_only=*/true);
  }
}

void DeviceTest::TearDown() {
  current_accelerator().reset();
  current_aggregation() = GpuAggregation::kCusparse;
  set_stand_in_jitter(false);
  at::globalContext().setDeterministicAlgorithms(false, /*warn_only=*/false);
}

}  // namespace hindsight::test
