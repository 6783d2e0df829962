#include <algorithm>

#include <ATen/ops/mm.h>
#include <ATen/ops/randn.h>

#include <hindsight/kernels/device/peak.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/precision_scope.h>

namespace hindsight::device {

double measure_product_peak(Accelerator& accelerator, Precision precision) {
  constexpr int64_t kSide = 4096;
  constexpr int kRuns = 8;
  const at::Device where = tensor_device(&accelerator);
  const PrecisionScope scope(precision, where);
  const auto type = precision == Precision::kBf16 ? at::kBFloat16 : at::kFloat;
  const at::Tensor matrix = at::randn({kSide, kSide}, at::TensorOptions(type).device(where));
  std::vector<EventPtr> ends;
  for (int run = 0; run <= kRuns; ++run) {
    at::mm(matrix, matrix);
    ends.push_back(accelerator.record_time());
  }
  double best = 0;
  for (int run = 0; run < kRuns; ++run) {
    const double seconds = accelerator.seconds_between(*ends[run], *ends[run + 1]);
    best = std::max(best, 2.0 * kSide * kSide * kSide / seconds);
  }
  return best;
}

}  // namespace hindsight::device
