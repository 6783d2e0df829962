#include <algorithm>

#include <ATen/core/grad_mode.h>
#include <ATen/ops/empty.h>
#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

std::string describe_shape(at::IntArrayRef shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size == kAnySize ? "any" : std::to_string(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

// The last kind is the one that LibTorch leaves to others, such as the tests' stand-in for a GPU.
bool is_served(at::Device device) {
  return device.is_cpu() || device.is_cuda() || device.is_privateuseone();
}

}  // namespace

std::string describe(const at::Tensor& tensor) {
  if (!tensor.defined()) return "an undefined tensor";
  return fmt::format("a {} tensor of shape {}{}", c10::toString(tensor.scalar_type()),
                     describe_shape(tensor.sizes()),
                     tensor.is_cpu() ? "" : " on " + tensor.device().str());
}

void check_tensor(std::string_view operation, std::string_view name, const at::Tensor& tensor,
                  at::IntArrayRef shape) {
  const auto fits = [](int64_t wanted, int64_t size) {
    return wanted == kAnySize || wanted == size;
  };
  if (!tensor.defined() || tensor.scalar_type() != at::kFloat || !is_served(tensor.device()) ||
      tensor.layout() != at::kStrided || !std::ranges::equal(shape, tensor.sizes(), fits)) {
    throw InputError("{}: {} must be a dense Float tensor of shape {}, on the CPU or a GPU; got {}",
                     operation, name, describe_shape(shape), describe(tensor));
  }
}

at::Tensor checked(std::string_view operation, std::string_view name, const at::Tensor& tensor,
                   at::IntArrayRef shape) {
  check_tensor(operation, name, tensor, shape);
  return tensor.contiguous();
}

at::Tensor checked_optional(std::string_view operation, std::string_view name,
                            const at::Tensor& tensor, at::IntArrayRef shape) {
  return tensor.defined() ? checked(operation, name, tensor, shape) : tensor;
}

void check_fraction(std::string_view name, double value) {
  if (value >= 0 && value <= 1) return;
  throw InputError("{} must be from 0 to 1, got {}", name, value);
}

at::Tensor widened(const at::Tensor& tensor) {
  return tensor.defined() && tensor.scalar_type() == at::kBFloat16 ? tensor.to(at::kFloat) : tensor;
}

Ending checked_ending(std::string_view operation, const Ending& ending, at::IntArrayRef shape) {
  return {ending.activation,
          checked_optional(operation, "the residual", widened(ending.residual), shape)};
}

cpu::Matrix matrix_of(const at::Tensor& tensor) {
  if (!tensor.defined()) return {};
  if (!tensor.is_cpu()) throw InputError("the CPU's kernels cannot read {}", describe(tensor));
  const int64_t cols = tensor.size(-1);
  return {tensor.data_ptr<float>(), tensor.dim() == 2 ? tensor.size(0) : 1, cols, cols};
}

cpu::IndexedRows indexed_rows(const RowSource& source) {
  return {matrix_of(source.values), source.ids, matrix_of(source.extra).data};
}

at::Tensor transposed(const at::Tensor& matrix) {
  constexpr int64_t kBand = cpu::kFloatsPerLine;  // Rows that fill a cache line of the result.
  at::Tensor result = at::empty({matrix.size(1), matrix.size(0)}, at::kFloat);
  const cpu::ConstMatrix from = matrix_of(matrix);
  const cpu::Matrix to = matrix_of(result);
  parallel_for(from.rows, kBand * rows_per_task(kBand * from.cols),
               [&](int64_t begin, int64_t end) {
                 cpu::transpose_matrix(from.slice(begin, end),
                                       {to.data + begin, to.rows, end - begin, to.stride});
               });
  return result;
}

int64_t rows_per_task(int64_t width) { return 1 + ((1 << 15) / std::max<int64_t>(width, 1)); }

void add_rows(const cpu::DroppedSum& to, const cpu::IndexedRows& terms) {
  parallel_for(to.count, rows_per_task(to.sums.cols),
               [&](int64_t begin, int64_t end) { cpu::add_dropped_rows(to, terms, begin, end); });
}

void add_rows(cpu::Matrix sums, std::span<const NodeId> targets, const cpu::IndexedRows& terms) {
  add_rows({.sums = sums, .targets = targets.data(), .count = std::ssize(targets)}, terms);
}

bool needs_gradient(at::TensorList tensors) {
  return at::GradMode::is_enabled() && std::ranges::any_of(tensors, [](const at::Tensor& tensor) {
           return tensor.defined() && tensor.requires_grad();
         });
}

PreparedEnding::PreparedEnding(std::string_view operation, const Ending& ending,
                               const at::Tensor& out)
    : relu(ending.activation == Activation::kRelu),
      residual(checked_optional(operation, "the residual", ending.residual, out.sizes())) {
  if (relu && at::GradMode::is_enabled()) {
    // Highway may read eight bytes for any mask, hence the spare rows.
    passed = at::empty({out.size(0) + 8, cpu::bit_row_bytes(out.size(1))}, at::kByte);
  }
}

cpu::Ending PreparedEnding::view() const {
  return {.relu = relu, .passed = bits_of(passed), .residual = matrix_of(residual)};
}

cpu::BitMatrix bits_of(const at::Tensor& passed) {
  if (!passed.defined()) return {};
  return {passed.data_ptr<uint8_t>(), passed.size(0), passed.size(1), passed.size(1)};
}

}  // namespace hindsight
