#include <hindsight/kernels/rows.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using RowDistances = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(RowDistances);

TEST_P(RowDistances, MatchTheNormOfTheDifferenceEvenAtZero) {
  for (const int64_t rows : {0, 1, 5, 533}) {
    for (const int64_t width : kWidths) {
      SCOPED_TRACE(fmt::format("{} by {}", rows, width));
      const at::Tensor a = at::randn({rows, width});
      const at::Tensor b = at::randn({rows, width});
      b.slice(0, 1, rows, 3).copy_(a.slice(0, 1, rows, 3));
      // LibTorch's norm has a zero gradient at zero, too.
      expect_matches(
          [](const Tensors& in) { return row_distances(in[0], in[1]); },
          [](const Tensors& in, PlainRelu&) { return at::linalg_vector_norm(in[0] - in[1], 2, 1); },
          {a, b});
    }
  }
  const at::Tensor no_columns = on_device(at::empty({5, 0}));
  EXPECT_TRUE(is_close(row_distances(no_columns, no_columns), at::zeros({5})));
}

}  // namespace
}  // namespace hindsight::test
