#include <hindsight/kernels/device/classes.h>
#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/front.h>

namespace hindsight::device {
namespace {

LabeledScores labeled_scores(const at::Tensor& scores, const at::Tensor& rows,
                             const at::Tensor& labels, const at::Tensor& log_sums) {
  return {scores.const_data_ptr<float>(), rows.const_data_ptr<int64_t>(),
          labels.const_data_ptr<int64_t>(), log_sums.data_ptr<float>(), scores.size(1)};
}

void cross_entropy_backward(BackwardPass& pass) {
  const at::Tensor& scores = pass.saved(0);
  const int64_t count = pass.saved(1).size(0);
  pass.set(0, count == scores.size(0) ? scores.new_empty(scores.sizes())
                                      : scores.new_zeros(scores.sizes()));
  launch(CrossEntropyGradient{labeled_scores(scores, pass.saved(1), pass.saved(2), pass.saved(3)),
                              pass.grad().const_data_ptr<float>(), 1 / static_cast<float>(count),
                              pass.get(0).data_ptr<float>()},
         count * scores.size(1), scores.device());
}

}  // namespace

at::Tensor cross_entropy(const at::Tensor& scores, const at::Tensor& rows,
                         const at::Tensor& labels) {
  const int64_t count = rows.size(0);
  const std::vector saved{scores.contiguous(), rows.contiguous(), labels.contiguous(),
                          scores.new_empty({count, 1})};
  at::Tensor mean = scores.new_empty({});
  launch_column_sums(CrossEntropy{labeled_scores(saved[0], saved[1], saved[2], saved[3])},
                     StoreTotals{mean.data_ptr<float>(), 1 / static_cast<double>(count)}, saved[3]);
  return record_backward(std::move(mean), {saved[0]}, saved, cross_entropy_backward);
}

at::Tensor best_classes(const at::Tensor& scores) {
  const at::Tensor dense = scores.contiguous();
  at::Tensor best = dense.new_empty({dense.size(0)}, at::kInt);
  launch(BestClass{dense.const_data_ptr<float>(), best.data_ptr<int32_t>(),
                   static_cast<int32_t>(dense.size(1))},
         best.numel(), best.device());
  return best;
}

}  // namespace hindsight::device
