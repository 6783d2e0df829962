#include <ATen/ops/empty.h>

#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/sparse_matrix.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/pulled_gradient.h>

namespace hindsight {
namespace {

PulledGradient::Term term_of(at::Tensor grad, RowDropout dropout) {
  return [grad = std::move(grad), dropout](const at::Tensor& sums, const at::Tensor& targets) {
    if (grad.is_cpu()) {
      add_rows(dropped_sum(sums, targets, dropout), {matrix_of(grad)});
    } else {
      device::move_rows(grad, {}, sums, targets, device::Move::kAdd, dropout);
    }
  };
}

}  // namespace

PulledGradient::PulledGradient(int64_t rows, int64_t width, at::Device where)
    : rows_(rows),
      width_(width),
      token_(at::empty({0}, at::TensorOptions(at::kFloat).device(where)).requires_grad_()) {}

void PulledGradient::owe(at::Tensor grad, RowDropout dropout) {
  owe(term_of(std::move(grad), dropout));
}

void PulledGradient::add_to(const at::Tensor& sums, const at::Tensor& targets) const {
  if (terms_.size() > 1) {
    term_of(dense(), {})(sums, targets);
  } else if (!terms_.empty()) {
    terms_.front()(sums, targets);
  }
}

at::Tensor PulledGradient::dense() const {
  at::Tensor sums = token_.new_zeros({rows_, width_});
  for (const Term& term : terms_) term(sums, {});
  return sums;
}

cpu::DroppedSum dropped_sum(const at::Tensor& sums, const at::Tensor& targets, RowDropout dropout) {
  return {.sums = matrix_of(sums),
          .targets = device::data_or_null<NodeId>(targets),
          .count = (targets.defined() ? targets : sums).size(0),
          .dropout = dropout};
}

}  // namespace hindsight
