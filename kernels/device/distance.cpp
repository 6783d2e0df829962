#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>

namespace hindsight::device {
namespace {

void spread_over_differences(BackwardPass& pass) {
  const PhaseTimer timer(Phase::kRowOperations);
  const at::Tensor& a = pass.saved(0);
  for (const size_t side : {0, 1}) pass.set(side, a.new_empty(a.sizes()));
  const DistanceGradients gradients{.a = a.const_data_ptr<float>(),
                                    .b = pass.saved(1).const_data_ptr<float>(),
                                    .distances = pass.saved(2).const_data_ptr<float>(),
                                    .grad = pass.grad().const_data_ptr<float>(),
                                    .grad_a = pass.get(0).data_ptr<float>(),
                                    .grad_b = pass.get(1).data_ptr<float>(),
                                    .width = a.size(1)};
  in_lanes(gradients.width, {gradients.a, gradients.b}, [&](auto columns) {
    launch(ScaleDifferences<columns>{gradients}, a.numel() / columns, a.device());
  });
}

}  // namespace

at::Tensor row_distances(const at::Tensor& a, const at::Tensor& b) {
  const at::Tensor out = a.new_empty({a.size(0)});
  launch(RowDistances{a.const_data_ptr<float>(), b.const_data_ptr<float>(), out.data_ptr<float>(),
                      a.size(0), a.size(1)},
         rounded_up(a.size(0), RowDistances::kRows) / RowDistances::kRows, a.device());
  // An alias is saved, since saving the output itself would make a cycle of references.
  return record_backward(out, {a, b}, {a, b, out.detach()}, spread_over_differences);
}

}  // namespace hindsight::device
