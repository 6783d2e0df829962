#include <hindsight/kernels/device/classes.h>
#include <hindsight/tests/kernels/kernel_checks.h>

namespace hindsight::test {
namespace {

using ClassKernels = KernelOnDevice;
HINDSIGHT_TEST_ON_EVERY_DEVICE(ClassKernels);

TEST_P(ClassKernels, GiveTheCrossEntropyOfAllRowsOrOfSome) {
  for (const auto& [rows, labeled, classes] :
       {std::array<int64_t, 3>{1, 1, 1}, {5, 5, 2}, {700, 700, 47}, {700, 300, 256}}) {
    SCOPED_TRACE(fmt::format("{} of {} rows, {} classes", labeled, rows, classes));
    const at::Tensor picked = at::randperm(rows, at::kLong).slice(0, 0, labeled);
    const at::Tensor labels = at::randint(classes, {labeled}, at::kLong);
    expect_matches(
        [&](const Tensors& in) {
          return device::cross_entropy(in[0], on_device(picked), on_device(labels)).view({1, 1});
        },
        [&](const Tensors& in, PlainRelu&) {
          return at::cross_entropy_loss(in[0].index_select(0, picked), labels).view({1, 1});
        },
        {(at::randn({rows, classes}) * 5) + 100});
  }
}

TEST_P(ClassKernels, NameTheFirstBestClassOrNoneIfAScoreIsNotFinite) {
  const at::Tensor scores = at::randint(4, {300, 7}, at::kFloat);
  const at::Tensor expected = scores.argmax(1).to(at::kInt);
  int64_t row = 0;
  for (const float odd : {NAN, INFINITY, -INFINITY}) {
    scores[row][3 * row] = odd;
    expected[row++] = -1;
  }
  EXPECT_TRUE(device::best_classes(on_device(scores)).cpu().equal(expected));
}

}  // namespace
}  // namespace hindsight::test
