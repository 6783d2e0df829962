#pragma once

#include <functional>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/cpu/simd.h>
#include <hindsight/kernels/random_bits.h>

namespace hindsight {

/// The gradient of pulled rows, which a backward pass leaves as terms that are still to be
/// computed. They then go straight to where they are wanted, and no matrix as large as a halo is
/// made for them.
class PulledGradient {
 public:
  /// Adds a row for each pulled one to the rows `targets` of `sums`. The targets are distinct int32
  /// on the same device; undefined ones stand for all rows in order. On the CPU a target may be
  /// cpu::DroppedSum::kNowhere.
  using Term = std::function<void(const at::Tensor& sums, const at::Tensor& targets)>;

  PulledGradient(int64_t rows, int64_t width, at::Device where);

  /// Stands for the rows among an operation's inputs. It has no elements, and gets no gradient.
  const at::Tensor& token() const { return token_; }

  void owe(Term term) { terms_.push_back(std::move(term)); }
  /// Owes `grad`, which has a row for each pulled one, through `dropout`.
  void owe(at::Tensor grad, RowDropout dropout);

  /// As a Term does. The bits are those of adding `dense()`.
  void add_to(const at::Tensor& sums, const at::Tensor& targets) const;
  at::Tensor dense() const;

 private:
  int64_t rows_;
  int64_t width_;
  at::Tensor token_;
  std::vector<Term> terms_;
};

/// For a Term on the CPU.
cpu::DroppedSum dropped_sum(const at::Tensor& sums, const at::Tensor& targets, RowDropout dropout);

}  // namespace hindsight
