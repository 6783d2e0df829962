#include <algorithm>
#include <cmath>

#include <hindsight/kernels/cpu/simd.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kBitBytesPerVector = (kLanes + 7) / 8;

constexpr int64_t bit_offset(int64_t column) { return column / kLanes * kBitBytesPerVector; }

int64_t bit_bytes(int64_t cols) { return bit_offset(cols + kLanes - 1); }

void transform(const RowTransform& shared) {
  const RowTransform job = shared;  // A copy, which stores cannot alias.
  for (int64_t r = 0; r < job.in.rows; ++r) {
    const float* in = job.in.row(r);
    float* out = job.out.row(r);
    const float* residual = job.residual ? job.residual.row(r) : nullptr;
    uint8_t* passed = job.passed ? job.passed.row(r) : nullptr;
    for_each_vector(job.in.cols, [&](int64_t c, auto vector) HWY_ATTR {
      Floats x = vector.load(in + c);
      if (job.scale != nullptr) {
        x = hn::Mul(hn::Sub(x, vector.load(job.center + c)), vector.load(job.scale + c));
      }
      if (job.shift != nullptr) x = hn::Add(x, vector.load(job.shift + c));
      if (job.relu) {
        // A NaN passes, so that a diverged run is noticed.
        const auto passes = hn::Not(hn::Le(x, hn::Zero(kTag)));
        if (passed != nullptr) hn::StoreMaskBits(kTag, passes, passed + bit_offset(c));
        x = hn::IfThenElseZero(passes, x);
      }
      if (residual != nullptr) x = hn::Add(x, vector.load(residual + c));
      vector.store(x, out + c);
    });
  }
}

void mask(ConstMatrix in, ConstBitMatrix passed, Matrix out, float* sums) {
  for (int64_t r = 0; r < in.rows; ++r) {
    const uint8_t* bits = passed ? passed.row(r) : nullptr;
    for_each_vector(in.cols, [&](int64_t c, auto vector) HWY_ATTR {
      Floats x = vector.load(in.row(r) + c);
      if (bits != nullptr) x = hn::IfThenElseZero(hn::LoadMaskBits(kTag, bits + bit_offset(c)), x);
      vector.store(x, out.row(r) + c);
      if (sums != nullptr) vector.store(hn::Add(vector.load(sums + c), x), sums + c);
    });
  }
}

void moments(ConstMatrix in, float* means, float* squares) {
  std::fill_n(means, in.cols, 0.0F);
  std::fill_n(squares, in.cols, 0.0F);
  // Distances from the first row are summed, since a sum of large values would lose their spread.
  for (int64_t r = 0; r < in.rows; ++r) {
    for_each_vector(in.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats x = hn::Sub(vector.load(in.row(r) + c), vector.load(in.data + c));
      vector.store(hn::Add(vector.load(means + c), x), means + c);
    });
  }
  for (int64_t c = 0; c < in.cols; ++c)
    means[c] = in.data[c] + (means[c] / static_cast<float>(in.rows));
  for (int64_t r = 0; r < in.rows; ++r) {
    for_each_vector(in.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats x = hn::Sub(vector.load(in.row(r) + c), vector.load(means + c));
      vector.store(hn::MulAdd(x, x, vector.load(squares + c)), squares + c);
    });
  }
}

void column_products(ConstMatrix a, ConstMatrix b, const float* center, float* sums) {
  for (int64_t r = 0; r < a.rows; ++r) {
    for_each_vector(a.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats centered = hn::Sub(vector.load(b.row(r) + c), vector.load(center + c));
      vector.store(hn::MulAdd(vector.load(a.row(r) + c), centered, vector.load(sums + c)),
                   sums + c);
    });
  }
}

void blend(const RowBlend& shared) {
  const RowBlend job = shared;
  for (int64_t r = 0; r < job.a.rows; ++r) {
    for_each_vector(job.a.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats centered = hn::Sub(vector.load(job.b.row(r) + c), vector.load(job.center + c));
      const Floats x =
          hn::MulAdd(centered, vector.load(job.b_scale + c), vector.load(job.shift + c));
      vector.store(hn::MulAdd(vector.load(job.a.row(r) + c), vector.load(job.a_scale + c), x),
                   job.out.row(r) + c);
    });
  }
}

void dots(ConstMatrix a, ConstMatrix b, float* out) {
  for (int64_t r = 0; r < a.rows; ++r) {
    Floats sum = hn::Zero(kTag);
    for_each_vector(a.cols, [&](int64_t c, auto vector) HWY_ATTR {
      sum = hn::MulAdd(vector.load(a.row(r) + c), vector.load(b.row(r) + c), sum);
    });
    out[r] = hn::ReduceSum(kTag, sum);
  }
}

void distances(ConstMatrix a, ConstMatrix b, float* out) {
  for (int64_t r = 0; r < a.rows; ++r) {
    Floats sum = hn::Zero(kTag);
    for_each_vector(a.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats difference = hn::Sub(vector.load(a.row(r) + c), vector.load(b.row(r) + c));
      sum = hn::MulAdd(difference, difference, sum);
    });
    out[r] = std::sqrt(hn::ReduceSum(kTag, sum));
  }
}

void differences(ConstMatrix a, ConstMatrix b, const float* scales, Matrix forward,
                 Matrix reverse) {
  for (int64_t r = 0; r < a.rows; ++r) {
    const Floats scale = hn::Set(kTag, scales[r]);
    for_each_vector(a.cols, [&](int64_t c, auto vector) HWY_ATTR {
      const Floats x =
          hn::Mul(scale, hn::Sub(vector.load(a.row(r) + c), vector.load(b.row(r) + c)));
      vector.store(x, forward.row(r) + c);
      vector.store(hn::Neg(x), reverse.row(r) + c);
    });
  }
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(bit_bytes);
int64_t bit_row_bytes(int64_t cols) { return HWY_DYNAMIC_DISPATCH(bit_bytes)(cols); }

HWY_EXPORT(transform);
void transform_rows(const RowTransform& job) { HWY_DYNAMIC_DISPATCH(transform)(job); }

HWY_EXPORT(mask);
void mask_rows(ConstMatrix in, ConstBitMatrix passed, Matrix out, float* sums) {
  HWY_DYNAMIC_DISPATCH(mask)(in, passed, out, sums);
}

HWY_EXPORT(moments);
void column_moments(ConstMatrix in, float* means, float* squares) {
  HWY_DYNAMIC_DISPATCH(moments)(in, means, squares);
}

HWY_EXPORT(column_products);
void add_column_products(ConstMatrix a, ConstMatrix b, const float* center, float* sums) {
  HWY_DYNAMIC_DISPATCH(column_products)(a, b, center, sums);
}

HWY_EXPORT(blend);
void blend_rows(const RowBlend& job) { HWY_DYNAMIC_DISPATCH(blend)(job); }

HWY_EXPORT(dots);
void row_dots(ConstMatrix a, ConstMatrix b, float* out) { HWY_DYNAMIC_DISPATCH(dots)(a, b, out); }

HWY_EXPORT(distances);
void row_distances(ConstMatrix a, ConstMatrix b, float* out) {
  HWY_DYNAMIC_DISPATCH(distances)(a, b, out);
}

HWY_EXPORT(differences);
void scale_differences(ConstMatrix a, ConstMatrix b, const float* scales, Matrix forward,
                       Matrix reverse) {
  HWY_DYNAMIC_DISPATCH(differences)(a, b, scales, forward, reverse);
}

}  // namespace hindsight::cpu
#endif
