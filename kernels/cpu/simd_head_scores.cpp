#include <limits>

#include <hindsight/kernels/cpu/row_lists.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_head_scores.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

// Models have few heads, so longer vectors would be mostly empty.
using HeadTag = hn::CappedTag<float, 4>;
using PerHead = hn::Vec<HeadTag>;
constexpr HeadTag kHeadTag;
constexpr int64_t kHeadLanes = hn::MaxLanes(kHeadTag);

// `count` columns, from `first` on, of a matrix with `heads` columns.
template <bool kWhole>
struct SomeHeads {
  int64_t first;
  int64_t count;
  int64_t heads;

  HWY_INLINE PerHead load(const float* matrix, int64_t row = 0) const {
    const float* from = matrix + (row * heads) + first;
    return kWhole ? hn::LoadU(kHeadTag, from) : hn::LoadN(kHeadTag, from, count);
  }
  HWY_INLINE void store(PerHead values, float* matrix, int64_t row = 0) const {
    hn::StoreN(values, kHeadTag, matrix + (row * heads) + first, kWhole ? kHeadLanes : count);
  }

  HWY_INLINE PerHead raw_score(const IncomingScores& scores, int64_t edge) const {
    return hn::Add(load(scores.of_sources.data, scores.sources[edge]), load(scores.of_target));
  }
};

template <typename Body>
HWY_INLINE void for_all_heads(int64_t heads, const Body& body) {
  int64_t first = 0;
  for (; first + kHeadLanes <= heads; first += kHeadLanes)
    body(SomeHeads<true>{first, kHeadLanes, heads});
  if (first < heads) body(SomeHeads<false>{first, heads - first, heads});
}

// `values`, times the leaky ReLU's slope at `raw`.
HWY_INLINE PerHead leak(PerHead values, PerHead raw, float negative_slope) {
  return hn::IfThenElse(hn::Gt(raw, hn::Zero(kHeadTag)), values,
                        hn::Mul(values, hn::Set(kHeadTag, negative_slope)));
}

void softmax_edges(const IncomingScores& shared, float* out) {
  const IncomingScores scores = shared;  // A copy, which stores cannot alias.
  const int64_t edges = std::ssize(scores.sources);
  const int64_t heads = scores.of_sources.cols;
  for_all_heads(heads, [&](auto some) HWY_ATTR {
    PerHead top = hn::Set(kHeadTag, std::numeric_limits<float>::lowest());
    for (int64_t e = 0; e < edges; ++e) {
      const PerHead raw = some.raw_score(scores, e);
      const PerHead score = leak(raw, raw, scores.negative_slope);
      some.store(score, out, e);
      top = hn::Max(top, score);
    }
    PerHead sum = hn::Zero(kHeadTag);
    for (int64_t e = 0; e < edges; ++e) {
      const PerHead shifted = hn::Sub(some.load(out, e), top);
      // A NaN passes, so that a diverged run is noticed.
      const PerHead power = hn::IfThenElse(hn::IsNaN(shifted), shifted, hn::Exp(kHeadTag, shifted));
      some.store(power, out, e);
      sum = hn::Add(sum, power);
    }
    const PerHead inverse = hn::Div(hn::Set(kHeadTag, 1), sum);
    for (int64_t e = 0; e < edges; ++e) some.store(hn::Mul(some.load(out, e), inverse), out, e);
  });
}

void softmax_gradient(const IncomingScores& shared, const float* softmax, const float* weights,
                      float* grad, float* total) {
  const IncomingScores scores = shared;
  const int64_t edges = std::ssize(scores.sources);
  for_all_heads(scores.of_sources.cols, [&](auto some) HWY_ATTR {
    const auto weighted = [&](int64_t e) HWY_ATTR {
      return hn::Mul(some.load(grad, e), some.load(weights, e));
    };
    PerHead mean = hn::Zero(kHeadTag);
    for (int64_t e = 0; e < edges; ++e) mean = hn::Add(mean, weighted(e));
    PerHead sum = hn::Zero(kHeadTag);
    for (int64_t e = 0; e < edges; ++e) {
      const PerHead result = leak(hn::NegMulAdd(some.load(softmax, e), mean, weighted(e)),
                                  some.raw_score(scores, e), scores.negative_slope);
      some.store(result, grad, e);
      sum = hn::Add(sum, result);
    }
    some.store(sum, total);
  });
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(softmax_edges);
void softmax_scores(const IncomingScores& scores, float* softmax) {
  HWY_DYNAMIC_DISPATCH(softmax_edges)(scores, softmax);
}

HWY_EXPORT(softmax_gradient);
void differentiate_softmax(const IncomingScores& scores, const float* softmax, const float* weights,
                           float* grad, float* total) {
  HWY_DYNAMIC_DISPATCH(softmax_gradient)(scores, softmax, weights, grad, total);
}

}  // namespace hindsight::cpu
#endif
