#include <algorithm>
#include <array>

#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/cpu/matrix.h>
#include <hindsight/kernels/cpu/simd.h>

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "hindsight/kernels/cpu/simd_aggregate.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hindsight/kernels/cpu/lanes-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace hindsight::cpu::HWY_NAMESPACE {
namespace {

// A strip of an output row stays in registers while all its edges are added.
constexpr int kMostVectors = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 8 : 16;
// Rows that are scattered over a large matrix are each fetched this many edges early.
constexpr int64_t kEdgesAhead = 12;

// Some columns of some output rows.
struct Region {
  int64_t begin;
  int64_t end;
  int64_t column;
  int64_t cols;
  RowWindow window;  // Of the inner edges' sources.
  float* packed;     // Room for these columns of the window; null if it is read in place.
};

// Every `row` here points at the strip's first column.
template <int kVectors, bool kWhole>
struct Strip {
  static constexpr int64_t kFloats = kVectors * kLanes;

  PartialVector last;
  std::array<Floats, kVectors> sums;

  HWY_INLINE Floats load(const float* row, int v) const {
    const float* from = row + (v * kLanes);
    return kWhole || v + 1 < kVectors ? WholeVector::load(from) : last.load(from);
  }

  HWY_INLINE void add(const float* row) {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::Add(sums[v], load(row, v));
  }

  HWY_INLINE void add(const float* row, float weight) {
    const Floats factor = hn::Set(kTag, weight);
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) sums[v] = hn::MulAdd(factor, load(row, v), sums[v]);
  }

  // `locate(edge)` gives an edge's source.
  template <typename Locate>
  HWY_INLINE void add_edges(const EdgeSet& edges, int64_t row, const Locate& locate) {
    const EdgeId end = edges.offsets[row + 1];
    if (edges.weights == nullptr && edges.column_scales == nullptr) {
      for (EdgeId e = edges.offsets[row]; e < end; ++e) add(locate(e));
      return;
    }
    for (EdgeId e = edges.offsets[row]; e < end; ++e) add(locate(e), edges.weight(e));
  }

  // An edge's source, while that of a later edge is fetched.
  template <typename Source>
  static HWY_INLINE const float* fetched(const EdgeSet& edges, const Source& rows, EdgeId e,
                                         EdgeId last_edge, int64_t column) {
    const float* ahead = rows.row(edges.columns[std::min(e + kEdgesAhead, last_edge)]) + column;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kFloats; i += kFloatsPerLine) __builtin_prefetch(ahead + i);
    return rows.row(edges.columns[e]) + column;
  }

  // `Source` is a IndexedRows, or where that has no ids its matrix, which spares a lookup for each
  // edge.
  template <typename Source>
  HWY_INLINE void add_scattered(const EdgeSet& edges, const Source& rows, int64_t row,
                                const Region& region) {
    const EdgeId last_edge = edges.offsets[region.end] - 1;
    add_edges(edges, row,
              [&](EdgeId e) HWY_ATTR { return fetched(edges, rows, e, last_edge, region.column); });
  }

  template <typename Source>
  HWY_INLINE void add_inner(const EdgeSet& edges, const Source& rows, int64_t row,
                            const Region& region) {
    const auto in_place = [&](EdgeId e)
                              HWY_ATTR { return rows.row(edges.columns[e]) + region.column; };
    if (region.packed != nullptr) {
      add_edges(edges, row, [&](EdgeId e) HWY_ATTR -> const float* {
        const uint32_t place = region.window.place_of(edges.columns[e]);
        return HWY_LIKELY(place < region.window.rows) ? region.packed + (place * kFloats)
                                                      : in_place(e);
      });
    } else if (region.window.rows > 0) {
      add_edges(edges, row, in_place);
    } else {
      add_scattered(edges, rows, row, region);
    }
  }

  HWY_INLINE void pack_window(const IndexedRows& rows, const Region& region) const {
    for (int64_t r = 0; r < int64_t{region.window.rows}; ++r) {
      const float* from = rows.row(region.window.first + r) + region.column;
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v)
        hn::Store(load(from, v), kTag, region.packed + (r * kFloats) + (v * kLanes));
    }
  }

  HWY_INLINE void store(float* row) const {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) {
      if (kWhole || v + 1 < kVectors) {
        WholeVector::store(sums[v], row + (v * kLanes));
      } else {
        last.store(sums[v], row + (v * kLanes));
      }
    }
  }
};

template <int kVectors, bool kWhole>
HWY_NOINLINE void aggregate_strips(const Aggregation& shared_job, const Region& shared_region) {
  const Aggregation job = shared_job;  // Copies, which stores cannot alias.
  const Region region = shared_region;
  Strip<kVectors, kWhole> strip{{region.cols - ((kVectors - 1) * kLanes)}, {}};
  if (region.packed != nullptr) strip.pack_window(job.inner.rows, region);
  for (int64_t row = region.begin; row < region.end; ++row) {
#pragma GCC unroll 16
    for (int v = 0; v < kVectors; ++v) strip.sums[v] = hn::Zero(kTag);
    if (job.inner.rows.ids == nullptr) {
      strip.add_inner(job.inner, job.inner.rows.matrix, row, region);
    } else {
      strip.add_inner(job.inner, job.inner.rows, row, region);
    }
    if (job.outer.offsets != nullptr) strip.add_scattered(job.outer, job.outer.rows, row, region);
    if (job.row_scales != nullptr || job.scale != 1) {
      const Floats scale =
          hn::Set(kTag, job.scale * (job.row_scales != nullptr ? job.row_scales[row] : 1));
#pragma GCC unroll 16
      for (int v = 0; v < kVectors; ++v) strip.sums[v] = hn::Mul(strip.sums[v], scale);
    }
    if (job.self.matrix) strip.add(job.self.row(row) + region.column, job.self_weight);
    strip.store(job.out.row(row) + region.column);
  }
}

template <int kVectors>
void aggregate_region(const Aggregation& job, const Region& region) {
  if constexpr (kVectors > 1) {
    if (region.cols <= (kVectors - 1) * kLanes) return aggregate_region<kVectors - 1>(job, region);
  }
  // Whole strips of the commonest widths get a version without masks.
  if constexpr ((kVectors & (kVectors - 1)) == 0) {
    if (region.cols == kVectors * kLanes) return aggregate_strips<kVectors, true>(job, region);
  }
  aggregate_strips<kVectors, false>(job, region);
}

void aggregate_in_strips(const Aggregation& job, int64_t begin, int64_t end) {
  constexpr int64_t kStripWidth = kMostVectors * kLanes;
  const RowWindow window = reused_rows(job.inner, begin, end);
  // One strip of wide rows falls into a fraction of the first-level cache's sets. Packed, it has
  // them all.
  thread_local AlignedFloats room;
  const bool packs = window.rows > 0 && job.out.cols > kStripWidth;
  float* packed = packs ? room.reserve(window.rows * kStripWidth) : nullptr;
  for (int64_t column = 0; column < job.out.cols; column += kStripWidth) {
    aggregate_region<kMostVectors>(
        job, {begin, end, column, std::min(kStripWidth, job.out.cols - column), window, packed});
  }
}

void scale_and_add_self(const Aggregation& job, int64_t row) {
  const Floats scale =
      hn::Set(kTag, job.scale * (job.row_scales != nullptr ? job.row_scales[row] : 1));
  const Floats self_weight = hn::Set(kTag, job.self_weight);
  const float* self = job.self.matrix ? job.self.row(row) : nullptr;
  float* out = job.out.row(row);
  for_each_vector(job.out.cols, [&](int64_t c, auto vector) HWY_ATTR {
    const Floats sum = hn::Mul(vector.load(out + c), scale);
    vector.store(self != nullptr ? hn::MulAdd(self_weight, vector.load(self + c), sum) : sum,
                 out + c);
  });
}

void aggregate_range(const Aggregation& job, int64_t begin, int64_t end) {
  if (!job.outer_dropout) {
    aggregate_in_strips(job, begin, end);
    return;
  }
  aggregate_in_strips({.inner = job.inner, .out = job.out}, begin, end);
  add_dropped_neighbors(job.outer, job.outer_dropout, job.out, begin, end);
  for (int64_t row = begin; row < end; ++row) scale_and_add_self(job, row);
}

}  // namespace
}  // namespace hindsight::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hindsight::cpu {

HWY_EXPORT(aggregate_range);
void aggregate_rows(const Aggregation& aggregation, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(aggregate_range)(aggregation, begin, end);
}

}  // namespace hindsight::cpu
#endif
