#include <ATen/ops/empty.h>

#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/sparse_matrix.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/pulled_gradient.h>

namespace hindsight {
namespace {

void add_on_host(const cpu::DroppedSum& job, cpu::ConstMatrix terms) {
  parallel_for(terms.rows, rows_per_task(terms.cols), [&](int64_t begin, int64_t end) {
    cpu::add_dropped_rows(job, terms.slice(begin, end), begin);
  });
}

}  // namespace

PulledGradient::PulledGradient(int64_t rows, int64_t width, at::Device where)
    : rows_(rows),
      width_(width),
      token_(at::empty({0}, at::TensorOptions(at::kFloat).device(where)).requires_grad_()) {}

void PulledGradient::owe(at::Tensor grad, RowDropout dropout) {
  owe([grad = std::move(grad), dropout](const at::Tensor& sums, const at::Tensor& targets) {
    if (grad.is_cpu()) {
      add_on_host(dropped_sum(sums, targets, dropout), matrix_of(grad));
    } else {
      device::move_rows(grad, {}, sums, targets, device::Move::kAdd, dropout);
    }
  });
}

void PulledGradient::add_to(const at::Tensor& sums, const at::Tensor& targets) const {
  if (terms_.size() > 1) {
    PulledGradient joined(rows_, width_, token_.device());
    joined.owe(dense(), {});
    joined.terms_.front()(sums, targets);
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
