#pragma once

// Holds a kernel against a float64 reference: its output, and the gradient of every input.

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <hindsight/core/parallel.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/simd_level.h>
#include <hindsight/tests/support/devices.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

using Tensors = std::vector<at::Tensor>;
using Operation = std::function<at::Tensor(const Tensors&)>;

/// On both sides of the sizes of vectors, register strips and packed panels.
inline constexpr std::array<int64_t, 9> kWidths{1, 7, 16, 47, 64, 100, 128, 256, 300};
/// On both sides of a tile's 120 rows.
inline constexpr std::array<int64_t, 7> kRowCounts{0, 1, 5, 119, 120, 121, 533};

/// Seeds LibTorch, and restores the SIMD level and the thread count afterwards.
template <typename Base>
class Restoring : public Base {
 protected:
  void SetUp() override {
    at::manual_seed(0);
    Base::SetUp();
  }
  void TearDown() override {
    Base::TearDown();
    set_simd_level(simd_levels().front());
    set_thread_count(threads_);
  }

 private:
  int threads_ = thread_count();
};
using KernelTest = Restoring<::testing::Test>;
using KernelOnDevice = Restoring<DeviceTest>;

inline at::Tensor on_device(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.to(test_device()) : tensor;
}

inline void at_every_simd_level(const std::function<void()>& body) {
  if (test_accelerator()) {  // It uses none of them.
    body();
    return;
  }
  for (const std::string& level : simd_levels()) {
    SCOPED_TRACE(level);
    set_simd_level(level);
    body();
  }
  set_simd_level(simd_levels().front());
}

/// Whether the largest difference is within `tolerance` times the larger of 1 and the largest
/// expected magnitude. A NaN is not.
inline ::testing::AssertionResult is_close(const at::Tensor& actual, const at::Tensor& expected,
                                           double tolerance = 2e-5) {
  if (!actual.defined()) return ::testing::AssertionFailure() << "undefined";
  if (actual.sizes() != expected.sizes()) {
    return ::testing::AssertionFailure() << actual.sizes() << " is not " << expected.sizes();
  }
  if (actual.numel() == 0) return ::testing::AssertionSuccess();
  const auto error = (actual.detach().cpu() - expected.detach()).abs().max().item<double>();
  const double allowed = tolerance * std::max(1.0, expected.detach().abs().max().item<double>());
  if (error <= allowed) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "off by " << error << ", more than " << allowed;
}

/// The same values, with a gap after each.
inline at::Tensor strided(const at::Tensor& tensor) {
  return at::stack({tensor, at::full_like(tensor, NAN)}, -1).select(-1, 0);
}

/// The same values, contiguous, from one element past the start of their memory.
inline at::Tensor misaligned(const at::Tensor& tensor) {
  return tensor.new_empty({tensor.numel() + 1}).slice(0, 1).view(tensor.sizes()).copy_(tensor);
}

/// An operation's output, and its inputs' gradients when the output's is `upstream`.
struct Expected {
  at::Tensor output;
  at::Tensor upstream;
  Tensors gradients;
  double tolerance = 2e-5;
};

/// Runs `operation` once. If `only` is not negative, every other input is frozen.
inline void expect_run(const Operation& operation, const Tensors& inputs, const Expected& expected,
                       int64_t only = -1) {
  Tensors leaves;
  Tensors trained;
  std::vector<size_t> places;
  for (const at::Tensor& input : inputs) {
    leaves.push_back(input.detach());
    if (only >= 0 && only != std::ssize(leaves) - 1) continue;
    trained.push_back(leaves.back().requires_grad_());
    places.push_back(leaves.size() - 1);
  }
  const at::Tensor output = operation(leaves);
  ASSERT_TRUE(is_close(output, expected.output, expected.tolerance)) << "the output";
  const Tensors gradients = torch::autograd::grad({output}, trained, {expected.upstream});
  for (size_t i = 0; i < places.size(); ++i) {
    EXPECT_TRUE(is_close(gradients[i], expected.gradients[places[i]], expected.tolerance))
        << "the gradient of input " << places[i];
  }
}

/// Checks `operation` on the test's device: at every SIMD level; then without autograd, with all
/// inputs but one frozen, and with inputs that are not aligned or not contiguous.
inline void expect_every_run(const Operation& operation, Tensors inputs, Expected expected) {
  for (at::Tensor& input : inputs) input = on_device(input);
  expected.upstream = on_device(expected.upstream);
  at_every_simd_level([&] { expect_run(operation, inputs, expected); });
  {
    const c10::InferenceMode inference;
    EXPECT_TRUE(is_close(operation(inputs), expected.output, expected.tolerance)) << "inference";
  }
  for (int64_t only = 0; only < std::ssize(inputs); ++only) {
    SCOPED_TRACE("the other inputs frozen");
    expect_run(operation, inputs, expected, only);
  }
  {
    SCOPED_TRACE("not aligned");
    Tensors shifted;
    for (const at::Tensor& input : inputs) shifted.push_back(misaligned(input));
    expect_run(operation, shifted, expected);
  }
  SCOPED_TRACE("not contiguous");
  for (at::Tensor& input : inputs) input = strided(input);
  expected.upstream = strided(expected.upstream);
  expect_run(operation, inputs, expected);
}

/// The reference's ReLU. An input near zero may round to the other side in float32, which changes
/// gradients by far more than rounding; rows that have one are noted, and get no upstream gradient.
class PlainRelu {
 public:
  at::Tensor operator()(const at::Tensor& x) {
    safe_rows_ = safe_rows_ * x.detach().abs().gt(1e-4).all(1, /*keepdim=*/true);
    return x.relu();
  }
  at::Tensor end(const at::Tensor& x, const Ending& ending) {
    const at::Tensor activated = ending.activation == Activation::kRelu ? (*this)(x) : x;
    return ending.residual.defined() ? activated + ending.residual : activated;
  }
  const at::Tensor& safe_rows() const { return safe_rows_; }

 private:
  at::Tensor safe_rows_ = at::ones({});
};

using PlainOperation = std::function<at::Tensor(const Tensors&, PlainRelu&)>;

/// Checks `fast` against what LibTorch makes of `plain` in float64.
inline void expect_matches(const Operation& fast, const PlainOperation& plain,
                           const Tensors& inputs, double tolerance = 2e-5) {
  Tensors doubles;
  for (const at::Tensor& input : inputs) doubles.push_back(input.to(at::kDouble).requires_grad_());
  PlainRelu relu;
  const at::Tensor output = plain(doubles, relu);
  const at::Tensor upstream = at::randn(output.sizes()) * relu.safe_rows();
  if (output.size(0) > 100) {
    ASSERT_GT(relu.safe_rows().mean().item<double>(), 0.7) << "too few rows are checked";
  }
  const Tensors gradients = torch::autograd::grad({output}, doubles, {upstream.to(at::kDouble)});
  expect_every_run(fast, inputs, {output, upstream, gradients, tolerance});
}

/// One of the four Endings. Its residual is the last of an operation's inputs.
struct EndingKind {
  bool relu;
  bool residual;

  static EndingKind number(int64_t index) { return {index % 2 == 1, index % 4 >= 2}; }

  Ending of(const Tensors& inputs) const {
    return {relu ? Activation::kRelu : Activation::kNone, residual ? inputs.back() : at::Tensor()};
  }
  Tensors with_residual(Tensors inputs, int64_t rows, int64_t width) const {
    if (residual) inputs.push_back(at::randn({rows, width}));
    return inputs;
  }
  std::string name() const { return fmt::format("ReLU {}, residual {}", relu, residual); }
};

/// An out by in matrix that keeps its input's scale.
inline at::Tensor random_weight(int64_t out, int64_t in) {
  return at::randn({out, in}) / std::sqrt(std::max<int64_t>(in, 1));
}

}  // namespace hindsight::test
