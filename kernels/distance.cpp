#include <ATen/TensorOperators.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {
namespace {

void distance_backward(BackwardPass& pass) {
  const PhaseTimer timer(Phase::kRowOperations);
  const cpu::ConstMatrix a = matrix_of(pass.saved(0));
  const cpu::ConstMatrix b = matrix_of(pass.saved(1));
  const at::Tensor& distances = pass.saved(2);
  const at::Tensor scales = (pass.grad() / distances).masked_fill_(distances == 0, 0);
  pass.set(0, at::empty({a.rows, a.cols}, at::kFloat));
  pass.set(1, at::empty({a.rows, a.cols}, at::kFloat));
  const cpu::Matrix grad_a = matrix_of(pass.get(0));
  const cpu::Matrix grad_b = matrix_of(pass.get(1));
  const float* scale = matrix_of(scales).data;
  parallel_for(a.rows, rows_per_task(a.cols), [&](int64_t begin, int64_t end) {
    cpu::scale_differences(a.slice(begin, end), b.slice(begin, end), scale + begin,
                           grad_a.slice(begin, end), grad_b.slice(begin, end));
  });
}

}  // namespace

at::Tensor row_distances(const at::Tensor& a, const at::Tensor& b) {
  const PhaseTimer timer(Phase::kRowOperations);
  const at::Tensor first = checked("row_distances", "a", widened(a), {kAnySize, kAnySize});
  const at::Tensor second = checked("row_distances", "b", widened(b), first.sizes());
  if (device::applies("row_distances", {first, second}))
    return device::row_distances(first, second);

  const at::Tensor out = at::zeros({first.size(0)}, at::kFloat);  // For rows of no width.
  const cpu::ConstMatrix from = matrix_of(first);
  const cpu::ConstMatrix to = matrix_of(second);
  float* distances = matrix_of(out).data;
  parallel_for(from.rows, rows_per_task(from.cols), [&](int64_t begin, int64_t end) {
    cpu::row_distances(from.slice(begin, end), to.slice(begin, end), distances + begin);
  });
  // A copy is saved, since saving the output itself would make a cycle of references.
  return record_backward(out, {first, second}, {first, second, out.clone()}, distance_backward);
}

}  // namespace hindsight
