#pragma once

// What the operators' fronts share: checks, views of tensors, and the link to autograd.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/cpu/linear.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

inline constexpr int64_t kAnySize = -1;

/// Such as "a Float tensor of shape [3, 4]".
std::string describe(const at::Tensor& tensor);

/// Throws InputError unless `tensor` is dense, float32 and of this shape.
void check_tensor(std::string_view operation, std::string_view name, const at::Tensor& tensor,
                  at::IntArrayRef shape);
/// As check_tensor, if `tensor` is defined; returns it contiguous.
at::Tensor checked_optional(std::string_view operation, std::string_view name,
                            const at::Tensor& tensor, at::IntArrayRef shape);
/// As check_tensor; returns `tensor` contiguous.
at::Tensor checked(std::string_view operation, std::string_view name, const at::Tensor& tensor,
                   at::IntArrayRef shape);

/// Throws InputError unless `value` is from 0 to 1.
void check_fraction(std::string_view name, double value);

/// `tensor` as float32 if it is bfloat16, as products are under bf16 compute; otherwise as it is.
at::Tensor widened(const at::Tensor& tensor);

/// A view of a contiguous matrix, or of a vector as one row. Absent if `tensor` is undefined.
cpu::Matrix matrix_of(const at::Tensor& tensor);
cpu::IndexedRows indexed_rows(const RowSource& source);

/// A contiguous transpose, outside autograd.
at::Tensor transposed(const at::Tensor& matrix);

/// Rows that make one parallel task of a plain row operation worth starting.
int64_t rows_per_task(int64_t width);

/// Adds row `r` of `terms` to row `targets[r]` of `sums`. The targets are distinct.
void add_rows(cpu::Matrix sums, std::span<const NodeId> targets, const cpu::IndexedRows& terms);
void add_rows(const cpu::DroppedSum& to, const cpu::IndexedRows& terms);

/// Whether autograd will want a gradient for any of `tensors`; undefined ones count as constants.
bool needs_gradient(at::TensorList tensors);

/// With a residual that is float32, contiguous and of this shape, if there is one.
Ending checked_ending(std::string_view operation, const Ending& ending, at::IntArrayRef shape);

/// An Ending, checked, with room for the ReLU's mask if a backward pass may follow.
struct PreparedEnding {
  PreparedEnding(std::string_view operation, const Ending& ending, const at::Tensor& out);

  cpu::Ending view() const;

  bool relu;
  at::Tensor residual;
  at::Tensor passed;
};
cpu::BitMatrix bits_of(const at::Tensor& passed);

/// What a backward function works with. It fills in `grads` for the inputs that are `wanted`.
class BackwardPass {
 public:
  BackwardPass(at::Tensor grad, std::vector<at::Tensor> saved, std::vector<bool> wanted);

  const at::Tensor& grad() const { return grad_; }
  const at::Tensor& saved(size_t index) const { return saved_[index]; }
  bool wanted(size_t input) const { return wanted_[input]; }

  /// Uninitialised room for an input's gradient; absent if it is not wanted.
  cpu::Matrix allocate(size_t input, at::IntArrayRef shape);
  void set(size_t input, at::Tensor grad) { grads_[input] = std::move(grad); }
  const at::Tensor& get(size_t input) const { return grads_[input]; }

 private:
  at::Tensor grad_;
  std::vector<at::Tensor> saved_;
  std::vector<bool> wanted_;
  std::vector<at::Tensor> grads_;
};

/// Tells autograd that `output`, already computed, came from `inputs`, and returns it. Tensors that
/// `backward` reads go in `saved`, where they are checked against in-place changes and freed
/// early. Undefined tensors are allowed in both lists.
at::Tensor record_backward(at::Tensor output, const std::vector<at::Tensor>& inputs,
                           std::vector<at::Tensor> saved,
                           std::function<void(BackwardPass&)> backward);

}  // namespace hindsight
