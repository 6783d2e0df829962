#include <hindsight/kernels/linear.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using FusedNorm = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(FusedNorm);
using CpuFusedNorm = KernelTest;

// Dividing by a small deviation magnifies rounding.
constexpr double kNormTolerance = 1e-4;

// By turns: training, evaluation on running statistics, and evaluation without any.
BatchNormState norm_in_mode(int64_t turn, int64_t width) {
  BatchNormState norm{.weight = at::randn({width}),
                      .bias = at::randn({width}),
                      .training = turn % 3 == 0,
                      .epsilon = turn % 2 == 0 ? 1e-5 : 1e-2};
  if (turn % 3 != 2) {
    norm.running_mean = at::randn({width});
    norm.running_var = at::rand({width}) + 0.5;
  }
  return norm;
}

BatchNormState with_parameters(BatchNormState norm, const Tensors& inputs) {
  norm.weight = inputs[1];
  norm.bias = inputs[2];
  if (norm.running_mean.defined()) {
    norm.running_mean = norm.running_mean.to(norm.weight.device());
    norm.running_var = norm.running_var.to(norm.weight.device());
  }
  return norm;
}

at::Tensor plain_norm(const at::Tensor& x, const BatchNormState& norm) {
  const bool running = !norm.training && norm.running_mean.defined();
  const at::Tensor centered = x - (running ? norm.running_mean.to(at::kDouble) : x.mean(0));
  const at::Tensor variance =
      running ? norm.running_var.to(at::kDouble) : centered.square().mean(0);
  return (centered / (variance + norm.epsilon).sqrt() * norm.weight) + norm.bias;
}

void expect_batch_norm(int64_t rows, int64_t width, int64_t turn) {
  const EndingKind ending = EndingKind::number(turn);
  SCOPED_TRACE(fmt::format("{} by {}, mode {}, {}", rows, width, turn % 3, ending.name()));
  const BatchNormState norm = norm_in_mode(turn, width);
  // The drift gives every tile another mean.
  const at::Tensor x = at::randn({rows, width}) + at::linspace(-1, 3, rows).unsqueeze(1);
  expect_matches(
      [&](const Tensors& in) {
        return fused_batch_norm(in[0], with_parameters(norm, in), ending.of(in));
      },
      [&](const Tensors& in, PlainRelu& relu) {
        return relu.end(plain_norm(in[0], with_parameters(norm, in)), ending.of(in));
      },
      ending.with_residual({x, norm.weight, norm.bias}, rows, width), kNormTolerance);
}

void expect_mlp(int64_t rows, std::array<int64_t, 3> widths, int64_t turn) {
  const auto [in_width, hidden, out] = widths;
  const EndingKind ending = EndingKind::number(turn);
  const bool biases = turn % 5 != 4;
  SCOPED_TRACE(fmt::format("{} rows, widths {}, {}, {}, mode {}, biases {}, {}", rows, in_width,
                           hidden, out, turn % 3, biases, ending.name()));
  const BatchNormState norm = norm_in_mode(turn, hidden);
  Tensors inputs{at::randn({rows, in_width}), norm.weight, norm.bias,
                 random_weight(hidden, in_width), random_weight(out, hidden)};
  if (biases) inputs.insert(inputs.end(), {at::randn({hidden}), at::randn({out})});
  const auto state = [&](const Tensors& in) {
    return MlpState{in[3], biases ? in[5] : at::Tensor(), with_parameters(norm, in), in[4],
                    biases ? in[6] : at::Tensor()};
  };
  expect_matches([&](const Tensors& in) { return fused_mlp(in[0], state(in), ending.of(in)); },
                 [&](const Tensors& in, PlainRelu& relu) {
                   const MlpState mlp = state(in);
                   const at::Tensor first = at::linear(in[0], mlp.first_weight, mlp.first_bias);
                   const at::Tensor activated = relu(plain_norm(first, mlp.norm));
                   return relu.end(at::linear(activated, mlp.second_weight, mlp.second_bias),
                                   ending.of(in));
                 },
                 ending.with_residual(inputs, rows, out),
                 // The first bias's gradient is zero. LibTorch gets there by a long float32 sum.
                 test_accelerator() ? 10 * kNormTolerance : kNormTolerance);
}

// Batch norm followed by a ReLU, by way of each of the two kernels.
void for_both_kernels(
    const std::function<void(std::function<at::Tensor(at::Tensor, BatchNormState)>)>& check) {
  at_every_simd_level([&] {
    check([](const at::Tensor& x, const BatchNormState& norm) {
      return fused_batch_norm(on_device(x), norm, Ending::relu());
    });
    SCOPED_TRACE("as part of an MLP");
    check([](const at::Tensor& x, const BatchNormState& norm) {
      const at::Tensor identity = on_device(at::eye(x.size(1)));
      return fused_mlp(on_device(x),
                       {.first_weight = identity, .norm = norm, .second_weight = identity});
    });
  });
}

TEST_P(FusedNorm, BatchNormMatchesThePlainFormula) {
  int64_t turn = 0;
  for (const int64_t rows : kRowCounts) {
    for (const int64_t width : kWidths) expect_batch_norm(rows, width, turn++);
    ++turn;  // So that each width meets each mode.
  }
  expect_batch_norm(200, 600, 3);
  for (const int threads : {1, 3}) {
    set_thread_count(threads);
    expect_batch_norm(3100, 20, 3);
  }
}

TEST_P(FusedNorm, MlpMatchesItsSeparateOperations) {
  int64_t turn = 0;
  for (size_t r = 0; r < kRowCounts.size(); ++r, ++turn) {
    for (size_t w = 0; w < kWidths.size(); ++w, ++turn) {
      const int64_t in = kWidths.at(1 + ((w + r) % 4));
      expect_mlp(kRowCounts.at(r), {in, kWidths.at(w), kWidths.at((w + r + 4) % 9)}, turn);
    }
  }
  expect_mlp(200, {600, 16, 7}, 3);
  expect_mlp(130, {1, 16, 7}, 1);
  for (const int threads : {1, 3}) {
    set_thread_count(threads);
    expect_mlp(3100, {7, 20, 16}, 3);
  }
}

TEST_P(FusedNorm, KeepsRunningStatisticsAsLibTorchDoes) {
  for_both_kernels([](const auto& normalize) {
    BatchNormState norm = norm_in_mode(0, 47);
    norm.momentum = 0.3;
    const at::Tensor weight = norm.weight.to(at::kDouble);
    const at::Tensor bias = norm.bias.to(at::kDouble);
    const at::Tensor mean = norm.running_mean.to(at::kDouble);
    const at::Tensor variance = norm.running_var.to(at::kDouble);
    norm.running_mean = strided(norm.running_mean);
    norm = with_parameters(norm, {{}, on_device(norm.weight), on_device(norm.bias)});
    const auto step = [&](int64_t rows) {
      const at::Tensor x = (3 * at::randn({rows, 47})) + 2;
      const at::Tensor expected = at::batch_norm(x.to(at::kDouble), weight, bias, mean, variance,
                                                 norm.training, norm.momentum, norm.epsilon, false);
      EXPECT_TRUE(is_close(normalize(x, norm), expected.relu(), kNormTolerance));
    };
    for (const int64_t rows : {2, 533, 121}) step(rows);

    // One row gives the bias. Neither it, an empty batch nor evaluation changes the statistics.
    EXPECT_TRUE(normalize(at::randn({1, 47}), norm)[0].equal(norm.bias.relu()));
    normalize(at::randn({0, 47}), norm);
    norm.training = false;
    step(50);
    EXPECT_TRUE(is_close(norm.running_mean, mean));
    EXPECT_TRUE(is_close(norm.running_var, variance));
  });
}

TEST_F(CpuFusedNorm, StaysAccurateWhereTheMeanDwarfsTheSpread) {
  // Float32 steps by 0.001 near 10,000, so a centre may be off by half of that but need be no more.
  const at::Tensor means = 10'000 + at::rand({16});
  const BatchNormState norm{.weight = at::ones({16}), .bias = at::full({16}, 8.0)};
  for (const double spread : {1.0, 0.01, 0.0}) {
    SCOPED_TRACE(fmt::format("spread {}", spread));
    const at::Tensor x = means + (spread * at::randn({533, 16}));
    const at::Tensor expected = plain_norm(x.to(at::kDouble), norm);
    const double allowed = 0.001 / std::sqrt((spread * spread) + norm.epsilon);
    double worst = 0;
    for_both_kernels([&](const auto& normalize) {
      const at::Tensor error = (normalize(x, norm) - expected).abs().nan_to_num(INFINITY);
      worst = std::max(worst, error.max().item<double>());
    });
    EXPECT_LT(worst, allowed);
  }
}

}  // namespace
}  // namespace hindsight::test
