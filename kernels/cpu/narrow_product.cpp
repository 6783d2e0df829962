#include <exception>

#include <ATen/Context.h>
#include <ATen/native/CPUBlas.h>

#include <hindsight/kernels/cpu/narrow_product.h>

namespace hindsight::cpu {
namespace {

// oneDNN compiles and keeps a kernel for each shape, so a batch's last tile must come in few.
constexpr int64_t kShapeStep = 8;

int64_t pairs_in(int64_t depth) { return (depth + kShapeStep - 1) / kShapeStep * kShapeStep / 2; }

Matrix room_for(int64_t rows, int64_t cols, AlignedFloats& room) {
  return {room.reserve(rows * spread_stride(cols)), rows, cols, spread_stride(cols)};
}

Matrix paired_rows(ConstMatrix in, AlignedFloats& room) {
  const Matrix pairs = room_for(pairs_in(in.rows), in.cols, room);
  pair_rows(in, pairs);
  return pairs;
}

ConstMatrix left_factor(const Product& product) {
  thread_local AlignedFloats room;
  const Matrix pairs = room_for(product.out.rows, pairs_in(product.b.rows), room);
  if (product.transpose_a) {
    thread_local AlignedFloats untransposed;
    transpose_matrix(paired_rows(product.a, untransposed), pairs);
  } else {
    pair_columns(product.a, pairs);
  }
  return pairs;
}

}  // namespace

bool has_narrow_products() {
  // LibTorch has no way to ask. It throws if it or the processor lacks the kernel.
  static const bool works = [] {
    const float one = 1;
    float result = 0;
    try {
      multiply_narrow({.a = {&one, 1, 1, 1}, .b = {&one, 1, 1, 1}, .out = {&result, 1, 1, 1}});
    } catch (const std::exception&) {
      return false;
    }
    return result == one;
  }();
  return works && at::globalContext().userEnabledMkldnn();
}

void pack_narrow(ConstMatrix b, AlignedFloats& out) { paired_rows(b, out); }

void multiply_narrow(const Product& product) {
  const Matrix out = product.out;
  if (product.b.rows == 0 || out.cols == 0) {
    Lookahead nothing;
    multiply({.a = product.a, .b = product.b, .out = out, .accumulate = product.accumulate},
             nothing);
    return;
  }
  thread_local AlignedFloats room;
  const ConstMatrix a = left_factor(product);
  const float* b =
      product.packed_b != nullptr ? product.packed_b : paired_rows(product.b, room).data;
  const auto multiply_rows = [&](int64_t begin, int64_t end) {
    if (begin == end) return;
    at::native::cpublas::brgemm(end - begin, out.cols, 2 * a.cols, 2 * a.stride,
                                spread_stride(out.cols), out.stride, product.accumulate,
                                reinterpret_cast<const at::BFloat16*>(a.row(begin)),
                                reinterpret_cast<const at::BFloat16*>(b), out.row(begin));
  };
  const int64_t most = out.rows / kShapeStep * kShapeStep;
  multiply_rows(0, most);
  multiply_rows(most, out.rows);
  // LibTorch's own operators may set up AMX's registers anew on this thread.
  at::native::cpublas::brgemm_release();
}

}  // namespace hindsight::cpu
