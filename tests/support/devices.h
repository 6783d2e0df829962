#pragma once

// One test, on every device. A suite derives from DeviceTest, and the helpers that make loaders,
// options and tensors follow test_accelerator().

#include <array>
#include <memory>
#include <string>

#include <c10/core/Device.h>
#include <gtest/gtest.h>

#include <hindsight/runtime/accelerator.h>
#include <hindsight/runtime/devices.h>

namespace hindsight::test {

inline constexpr std::array kGpuAggregations{GpuAggregation::kCusparse,
                                             GpuAggregation::kDeterministic, GpuAggregation::kOwn};

/// The running test's accelerator; null on the CPU.
const std::shared_ptr<Accelerator>& test_accelerator();
c10::Device test_device();

/// How the running test's loaders and trainers sum on an accelerator. That is by cuSPARSE, whose
/// last bits differ from run to run. The stand-in's then do too.
GpuAggregation test_aggregation();
/// A test that compares the bits of two runs calls this first, and so gets our own kernel.
void require_repeatable_bits();

/// The parameter is "cpu", "stand_in" or "cuda". Without a GPU the last is skipped, or fails if
/// HINDSIGHT_REQUIRE_GPU is set. With one, the stand-in is skipped.
class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;
  void TearDown() override;
};

inline std::string device_label(const ::testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace hindsight::test

#define HINDSIGHT_TEST_ON(Suite, ...)                                 \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values(__VA_ARGS__), \
                           ::hindsight::test::device_label)
#define HINDSIGHT_TEST_ON_EVERY_DEVICE(Suite) HINDSIGHT_TEST_ON(Suite, "cpu", "stand_in", "cuda")
