// Sums that read or change rows all over a history, through their dropout. They take a whole row at
// a time: the hash of dropout leaves no registers for a strip of sums, and is seeded for each row.

#include <algorithm>

#include <hindsight/kernels/cpu/simd.h>
#include <hindsight/kernels/random_bits.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_scattered.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kRowsAhead = 8;

// A weight of 1 gives the bits of a plain sum.
void add_dropped_sources(const EdgeSet& shared_edges, RowDropout rule, Matrix out, int64_t begin,
                         int64_t end) {
  const EdgeSet edges = shared_edges;  // A copy, which stores cannot alias.
  const VectorDropout dropout(rule.probability);
  const EdgeId last_edge = edges.offsets[end] - 1;
  for (int64_t row = begin; row < end; ++row) {
    float* sum = out.row(row);
    for (EdgeId e = edges.offsets[row]; e < edges.offsets[row + 1]; ++e) {
      const float* coming = edges.rows.row(edges.columns[std::min(e + kRowsAhead, last_edge)]);
      const float* from = edges.rows.row(edges.columns[e]);
      const RowBits bits(rule.key, edges.columns[e]);
      const Floats weight = hn::Set(kTag, edges.weight(e));
      for_each_vector(out.cols, [&](int64_t c, auto vector) HWY_ATTR {
        __builtin_prefetch(coming + c);
        const Floats values = dropout(vector.load(from + c), bits, c);
        vector.store(hn::MulAdd(weight, values, vector.load(sum + c)), sum + c);
      });
    }
  }
}

// Adds `(weight * term) * scale`, which is rounded as an aggregation would round it.
HWY_INLINE void add_term(const DroppedSum& job, int64_t row, int64_t coming_row, const float* term,
                         float weight, float scale) {
  const VectorDropout dropout(job.dropout.probability);
  const RowBits bits(job.dropout.key, row);
  const float* coming = job.target(coming_row);
  float* sum = job.target(row);
  const auto add = [&](const auto& finished) HWY_ATTR {
    for_each_vector(job.sums.cols, [&](int64_t c, auto vector) HWY_ATTR {
      __builtin_prefetch(coming + c, 1);
      const Floats weighted = hn::Mul(vector.load(term + c), hn::Set(kTag, weight));
      const Floats values = finished(hn::Mul(weighted, hn::Set(kTag, scale)), c);
      vector.store(hn::Add(vector.load(sum + c), values), sum + c);
    });
  };
  if (job.dropout) {
    add([&](Floats values, int64_t c) HWY_ATTR { return dropout(values, bits, c); });
  } else {
    add([](Floats values, int64_t) HWY_ATTR { return values; });
  }
}

void add_terms(const DroppedSum& shared_job, IndexedRows terms, int64_t begin, int64_t end) {
  const DroppedSum job = shared_job;
  for (int64_t r = begin; r < end; ++r) {
    const int64_t coming = std::min(r + kRowsAhead, end - 1);
    if (job.takes(r)) add_term(job, r, job.takes(coming) ? coming : r, terms.row(r), 1, 1);
  }
}

void add_sums(const DroppedSum& shared_job, const EdgeSet& shared_edges, float scale,
              std::span<const NodeId> rows) {
  const DroppedSum job = shared_job;
  const EdgeSet edges = shared_edges;
  thread_local AlignedFloats room;
  float* several = room.reserve(job.sums.cols);
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    const NodeId row = rows[i];
    const NodeId coming = rows[std::min(i + kRowsAhead, std::ssize(rows) - 1)];
    const EdgeId first = edges.offsets[row];
    if (edges.offsets[row + 1] == first + 1) {
      add_term(job, row, coming, edges.rows.row(edges.columns[first]), edges.weight(first), scale);
      continue;
    }
    std::fill_n(several, job.sums.cols, 0.0F);
    for (EdgeId e = first; e < edges.offsets[row + 1]; ++e) {
      const float* from = edges.rows.row(edges.columns[e]);
      const Floats weight = hn::Set(kTag, edges.weight(e));
      for_each_vector(job.sums.cols, [&](int64_t c, auto vector) HWY_ATTR {
        vector.store(hn::MulAdd(weight, vector.load(from + c), vector.load(several + c)),
                     several + c);
      });
    }
    add_term(job, row, coming, several, 1, scale);
  }
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(add_dropped_sources);
void add_dropped_neighbors(const EdgeSet& edges, RowDropout dropout, Matrix out, int64_t begin,
                           int64_t end) {
  HWY_DYNAMIC_DISPATCH(add_dropped_sources)(edges, dropout, out, begin, end);
}

HWY_EXPORT(add_terms);
void add_dropped_rows(const DroppedSum& job, IndexedRows terms, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(add_terms)(job, terms, begin, end);
}

HWY_EXPORT(add_sums);
void add_dropped_sums(const DroppedSum& job, const EdgeSet& edges, float scale,
                      std::span<const NodeId> rows) {
  HWY_DYNAMIC_DISPATCH(add_sums)(job, edges, scale, rows);
}

}  // namespace hindsight::cpu
#endif
