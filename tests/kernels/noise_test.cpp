// Statistics of n independent draws are held to five or six standard errors. The keys are fixed, so
// every run sees the same draws.

#include <cmath>
#include <numbers>

#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/tests/kernels/fixtures.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using Randomness = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Randomness);
using CpuRandomness = KernelTest;

constexpr RandomKey kNoiseKey(7);

double mean_of(const at::Tensor& x) { return x.mean(at::kDouble).item<double>(); }
double root_count(const at::Tensor& x) { return std::sqrt(x.numel()); }

// `draw` gives a matrix whose elements should be independent, with mean 0 and variance 1.
void expect_independent(const std::function<at::Tensor(RandomKey)>& draw) {
  const at::Tensor z = draw(kNoiseKey.with(0));
  const auto errors = [](const at::Tensor& a, const at::Tensor& b) {
    return std::abs(mean_of(a * b)) * root_count(a);
  };
  for (const uint64_t other : {1, 2, 1000}) {
    EXPECT_LT(errors(z, draw(kNoiseKey.with(other))), 5) << "key " << other;
  }
  EXPECT_LT(errors(z.slice(0, 1), draw(kNoiseKey.with(1)).slice(0, 0, -1)), 5);
  for (const int64_t lag : {1, 2, 8, 120}) {
    EXPECT_LT(errors(z.slice(0, lag), z.slice(0, 0, -lag)), 5) << "rows " << lag << " apart";
  }
  // Each column's mean and variance, and every pair of columns.
  const double root_rows = std::sqrt(z.size(0));
  const at::Tensor covariance = z.t().mm(z) / z.size(0);
  EXPECT_LT(z.mean(0).abs().max().item<double>() * root_rows, 5);
  EXPECT_LT((covariance.diagonal() - 1).abs().max().item<double>() * root_rows,
            5 * std::numbers::sqrt2);
  EXPECT_LT(covariance.triu(1).abs().max().item<double>() * root_rows, 6);
  // Rows that leaned one way would make their sums vary too much.
  EXPECT_NEAR(mean_of(z.sum(1).square() / z.size(1)), 1, 5 * std::numbers::sqrt2 / root_rows);
}

TEST_F(CpuRandomness, DropoutHasItsRateAndScaleAndNoVisibleCorrelation) {
  const at::Tensor ones = at::ones({4000, 47});
  for (const double rate : {0.01, 0.2, 0.5, 0.9}) {
    SCOPED_TRACE(rate);
    const at::Tensor out = dropout(ones, rate, kNoiseKey).tensor();
    const double deviation = std::sqrt(rate * (1 - rate));
    EXPECT_NEAR(mean_of(out.eq(0)), rate, 5 * deviation / root_count(out));
    EXPECT_TRUE(is_close(out, out.ne(0) / (1 - rate), 1e-6));
  }
  expect_independent([&](RandomKey key) { return dropout(ones, 0.5, key).tensor() - 1; });

  EXPECT_TRUE(dropout(ones, 0, kNoiseKey).tensor().equal(ones));
  EXPECT_TRUE(dropout(ones, 1, kNoiseKey).tensor().equal(0 * ones));
  EXPECT_EQ(dropout(as_sparse_rows(ones), 1, kNoiseKey).form().sparse_matrix()->num_entries(), 0);
}

TEST_P(Randomness, DropoutDependsOnKeyRowAndColumnAloneInBothDirections) {
  const at::Tensor factors = dropout(at::ones({533, 300}), 0.3, kNoiseKey).tensor();
  const auto drop = [](const Rows& x) { return dropout(x, 0.3, kNoiseKey); };
  for (const int64_t width : kWidths) {
    for (const int64_t rows : {0, 5, 533}) {
      SCOPED_TRACE(fmt::format("{} by {}", rows, width));
      const at::Tensor factor = factors.slice(0, 0, rows).slice(1, 0, width);
      const at::Tensor x = mostly_zeros(rows, width);
      const at::Tensor upstream = at::randn({rows, width});
      expect_every_run([&](const Tensors& in) { return drop(in[0]).tensor(); }, {x},
                       {x * factor, upstream, {upstream * factor}, 0});
      at_every_simd_level([&] { EXPECT_TRUE(drop(as_table_rows(x)).tensor().equal(x * factor)); });
      for (const at::Tensor& values : {x, x.ne(0).to(at::kFloat)}) {
        const Rows sparse = drop(as_sparse_rows(values));
        EXPECT_NE(sparse.form().sparse_matrix(), nullptr);
        EXPECT_TRUE(sparse.tensor().equal(values * factor));
      }
    }
  }
  for (const int threads : {1, 3}) {
    set_thread_count(threads);
    EXPECT_TRUE(drop(at::ones({533, 300})).tensor().equal(factors));
  }
}

void expect_standard_normal(const at::Tensor& z) {
  const double error = 5 / root_count(z);
  EXPECT_NEAR(mean_of(z), 0, error);
  EXPECT_NEAR(mean_of(z.pow(2)), 1, error * std::numbers::sqrt2);
  EXPECT_NEAR(mean_of(z.pow(3)), 0, error * std::sqrt(15));
  EXPECT_NEAR(mean_of(z.pow(4)), 3, error * std::sqrt(96));
  for (const double edge : {-3.0, -1.0, 0.5, 2.0}) {
    const double share = std::erfc(-edge / std::numbers::sqrt2) / 2;
    EXPECT_NEAR(mean_of(z.lt(edge)), share, error * std::sqrt(share * (1 - share)));
  }
}

TEST_F(CpuRandomness, NoiseIsNormalAndIndependentAtAnyWidth) {
  for (const int64_t width : {1, 2, 7, 17, 47, 128}) {
    SCOPED_TRACE(width);
    const at::Tensor zeros = at::zeros({4000, width});
    const auto draw = [&](RandomKey key) { return add_noise(zeros, 0.25, key) * 4; };
    const at::Tensor z = draw(kNoiseKey);
    expect_standard_normal(z);
    expect_independent(draw);
    // Values made as a pair are uncorrelated whatever their radius; their squares are not.
    const at::Tensor excess = z.square() - 1;
    EXPECT_LT(excess.t().mm(excess).triu(1).abs().max().item<double>(), 6 * 2 * std::sqrt(4000));
  }
}

TEST_P(Randomness, NoiseIsAddedAlikeAtEveryLevelStorageAndThreadCount) {
  const auto shake = [](const Rows& x) { return add_noise(x, 0.1, kNoiseKey); };
  for (const int64_t width : kWidths) {
    SCOPED_TRACE(width);
    set_thread_count(1);
    const at::Tensor noise = shake(at::zeros({533, width}));
    for (const int64_t rows : {0, 5, 533}) {
      const at::Tensor x = mostly_zeros(rows, width);
      const at::Tensor upstream = at::randn({rows, width});
      expect_every_run([&](const Tensors& in) { return shake(in[0]); }, {x},
                       {x + noise.slice(0, 0, rows), upstream, {upstream}});
      EXPECT_TRUE(shake(as_table_rows(x)).equal(shake(x)));
      EXPECT_TRUE(shake(as_sparse_rows(x)).equal(shake(x)));
      EXPECT_TRUE(add_noise(x, 0, kNoiseKey).equal(x));
    }
    set_thread_count(3);
    EXPECT_TRUE(shake(at::zeros({533, width})).equal(noise));
  }
}

}  // namespace
}  // namespace hindsight::test
