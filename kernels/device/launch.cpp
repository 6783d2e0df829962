#include <atomic>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/kernels/device/launch.h>

namespace hindsight::device {
namespace {

TypedRows typed_rows(const at::Tensor& matrix, const at::Tensor& ids) {
  return {matrix.data_ptr(), matrix.scalar_type() == at::kBFloat16,
          ids.defined() ? ids.const_data_ptr<NodeId>() : nullptr};
}

// Backward passes launch from a thread of their own.
std::atomic<int64_t>& launch_count() {
  static std::atomic<int64_t> count = 0;
  return count;
}

}  // namespace

bool applies(std::string_view operation, at::TensorList tensors) {
  const at::Device first = tensors.front().device();
  for (const at::Tensor& tensor : tensors) {
    if (!tensor.defined() || tensor.device() == first) continue;
    throw InputError("{}: one tensor is on {} and another on {}; move them to one device",
                     operation, first.str(), tensor.device().str());
  }
  return !first.is_cpu();
}

void launch(const Element& element, int64_t count, at::Device where) {
  if (count == 0) return;
  if (!where.is_cpu()) ++launch_count();
  if (where.is_cuda()) {
    launch_on_gpu(element, count, where);
    return;
  }
  std::visit(
      [count](const auto& kernel) {
        parallel_for(count, 1 << 12, [&](int64_t begin, int64_t end) {
          for (int64_t i = begin; i < end; ++i) kernel(i);
        });
      },
      element);
}

int64_t launches_so_far() { return launch_count(); }

void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids) {
  const int64_t rows = (from_ids.defined() ? from_ids : from).size(0);
  launch(MoveRows{typed_rows(from, from_ids), typed_rows(to, to_ids), from.size(1)},
         rows * from.size(1), from.device());
}

at::Tensor gathered(const at::Tensor& matrix, const at::Tensor& ids) {
  at::Tensor out = matrix.new_empty({ids.size(0), matrix.size(1)});
  move_rows(matrix, ids, out, {});
  return out;
}

}  // namespace hindsight::device
