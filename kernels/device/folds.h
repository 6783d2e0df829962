#pragma once

// The device kernels that go through the entries of each group of edges. A fold says what to do
// with one entry, and Folded shares the entries out, so that no hub is left to one thread.

#include <array>
#include <cmath>
#include <cstdint>

#include <hindsight/core/neighbor_draw.h>
#include <hindsight/kernels/device/lanes.h>
#include <hindsight/kernels/edge_view.h>

namespace hindsight::device {

/// A long group's entries are folded in runs of this many, which start at its multiples.
inline constexpr EdgeId kRunEntries = 64;
/// A group with this many entries is long, and has at least one whole run.
inline constexpr EdgeId kLongGroup = 2 * kRunEntries;

/// A thread's part of the work: one group, and one of the lanes that its columns are divided into.
struct Lane {
  const EdgeView& edges;
  int64_t group;
  int64_t index;
};

/// A Fold has a State, and can `add` an entry to it, `merge` a later state into it and `finish` it.
/// A first launch folds each run that lies within a long group, and a second each group. The order
/// of every sum follows from the offsets alone. A Fold that has a Term can also `load` an entry
/// before it adds it, so that several are on their way at once.
template <typename Fold>
struct Folded {
  using State = Fold::State;

  Fold fold;
  EdgeView edges;
  int64_t lanes;
  State* runs;  ///< For each run and lane. Unused if no group is long.
  bool over_runs;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    if (over_runs) {
      fold_run(i / lanes, i % lanes);
    } else {
      fold_group({edges, i / lanes, i % lanes});
    }
  }

 private:
  HINDSIGHT_ANYWHERE void add(State& state, const Lane& lane, EdgeId begin, EdgeId end) const {
    if constexpr (requires { typename Fold::Term; }) {
      constexpr int kAtOnce = 4;
      for (; begin + kAtOnce <= end; begin += kAtOnce) {
        std::array<typename Fold::Term, kAtOnce> terms;
        for (int t = 0; t < kAtOnce; ++t) terms[t] = fold.load(lane, begin + t);
        for (int t = 0; t < kAtOnce; ++t) fold.add(state, lane, terms[t]);
      }
      if (begin == end) return;
      std::array<typename Fold::Term, kAtOnce - 1> terms;
      for (int t = 0; t < kAtOnce - 1; ++t)
        terms[t] = fold.load(lane, begin + t < end ? begin + t : begin);
      for (int t = 0; t < kAtOnce - 1; ++t) {
        if (begin + t < end) fold.add(state, lane, terms[t]);
      }
    } else {
      HINDSIGHT_OVERLAP_LOADS
      for (EdgeId entry = begin; entry < end; ++entry) fold.add(state, lane, entry);
    }
  }

  HINDSIGHT_ANYWHERE void fold_run(int64_t run, int64_t lane) const {
    const EdgeId first = run * kRunEntries;
    const int64_t group = count_below(edges.offsets, edges.groups + 1, first + 1) - 1;
    if (group < 0 || group == edges.groups) return;
    const EdgeId end = edges.offsets[group + 1];
    if (end - edges.offsets[group] < kLongGroup || end < first + kRunEntries) return;
    State state;
    add(state, {edges, group, lane}, first, first + kRunEntries);
    runs[(run * lanes) + lane] = state;
  }

  HINDSIGHT_ANYWHERE void fold_group(const Lane& lane) const {
    EdgeId next = edges.offsets[lane.group];
    const EdgeId end = edges.offsets[lane.group + 1];
    State state;
    if (end - next >= kLongGroup) {
      add(state, lane, next, rounded_up(next, kRunEntries));
      HINDSIGHT_OVERLAP_LOADS
      for (int64_t run = rounded_up(next, kRunEntries) / kRunEntries; run < end / kRunEntries;
           ++run)
        fold.merge(state, runs[(run * lanes) + lane.index]);
      next = end / kRunEntries * kRunEntries;
    }
    add(state, lane, next, end);
    fold.finish(state, lane);
  }
};

/// The row that an entry stands for: that of its other end, or its own in a matrix of edges.
struct EntryRows {
  const float* first;
  const float* rest;  ///< The rows from `split` on. If null, their entries are left out.
  int64_t split;
  int64_t width;
  bool per_edge;

  HINDSIGHT_ANYWHERE const float* of(const EdgeView& edges, EdgeId entry) const {
    const int64_t row = per_edge ? edges.place(entry) : edges.ends[entry];
    if (row < split) return first + (row * width);
    return rest != nullptr ? rest + ((row - split) * width) : nullptr;
  }
};

/// `out = scale * group_scale * sum(weight * end_scale * row) + added_scale * added_weight *
/// added`. Null stands for a factor of 1, or for nothing to add.
struct SumTerms {
  EntryRows rows;
  const NodeId* rest_ids;  ///< Which rows of `rows.rest` are meant; null for all in order.
  Dropping rest_dropping;
  const float* weights;  ///< A row per edge, with a weight for each head.
  int32_t heads;
  const float* end_scales;
  const float* group_scales;
  float scale;
  const float* added;
  const float* added_weight;
  float added_scale;
  float* out;
  bool adds_to_out;       ///< If so, the next two apply.
  const NodeId* out_ids;  ///< Null for all rows in order.
  Dropping out_dropping;
};

/// What a sum may use beside the rows at its entries' ends. Each costs instructions for every entry
/// even where it is absent, so the usual combinations have kernels of their own.
struct SumParts {
  bool picked = true;  ///< `rest_ids` and `rest_dropping`.
  bool end_scales = true;
  bool weights = true;
  bool by_edge_or_head = true;

  constexpr bool cover(const SumTerms& terms) const {
    return (picked || (terms.rest_ids == nullptr && !terms.rest_dropping.applies)) &&
           (end_scales || terms.end_scales == nullptr) && (weights || terms.weights == nullptr) &&
           (by_edge_or_head || (!terms.rows.per_edge && terms.heads == 1));
  }
};

inline constexpr SumParts kPlainSum{false, false, false, false};
inline constexpr SumParts kPickedSum{true, false, false, false};
inline constexpr SumParts kScaledSum{false, true, false, false};
inline constexpr SumParts kWeightedSum{true, false, true, false};

/// A lane has `kColumns` columns of one head.
template <int kColumns, SumParts kParts = SumParts{}>
struct SumRows : SumTerms {
  struct State {
    Floats<kColumns> sums{};
  };
  struct Term {
    Floats<kColumns> values;
    float factor;
    int32_t rest_row;  ///< Negative for one of the first rows.
  };

  HINDSIGHT_ANYWHERE Term load(const Lane& lane, EdgeId entry) const {
    Term term{.factor = 1, .rest_row = -1};
    const auto lanes = static_cast<uint32_t>(rows.width / kColumns);
    const float* matrix = rows.first;
    uint64_t start = 0;
    if (kParts.by_edge_or_head && rows.per_edge) {
      start = lane.edges.place(entry) * lanes;
    } else {
      NodeId row = lane.edges.ends[entry];
      term.rest_row = row - static_cast<NodeId>(rows.split);
      if (term.rest_row >= 0) matrix = rows.rest;
      if (kParts.end_scales && end_scales != nullptr && matrix != nullptr)
        term.factor = end_scales[row];
      if (term.rest_row >= 0) row = term.rest_row;
      if (kParts.picked && rest_ids != nullptr && term.rest_row >= 0) row = rest_ids[row];
      start = uint64_t{static_cast<uint32_t>(row)} * lanes;
    }
    if (kParts.weights && weights != nullptr && matrix != nullptr) {
      const EdgeId place = lane.edges.place(entry);
      term.factor *= weights[kParts.by_edge_or_head ? (place * heads) + head_of(lane) : place];
    }
    term.values = load_lane_or<kColumns>(matrix, static_cast<int64_t>(start) + lane.index, 0.0F);
    return term;
  }

  HINDSIGHT_ANYWHERE void add(State& state, const Lane& lane, Term term) const {
    if (kParts.picked && term.rest_row >= 0)
      rest_dropping.apply(term.values, term.rest_row, lane.index);
    add_multiple(state, term.factor, term.values);
  }

  HINDSIGHT_ANYWHERE static void merge(State& state, const State& later) {
    add_multiple(state, 1, later.sums);
  }

  HINDSIGHT_ANYWHERE void finish(const State& state, const Lane& lane) const {
    const int64_t place = (lane.group * rows.width / kColumns) + lane.index;
    State result;
    add_multiple(result, group_scales != nullptr ? scale * group_scales[lane.group] : scale,
                 state.sums);
    if (added != nullptr) {
      add_multiple(result, added_weight != nullptr ? added_scale * *added_weight : added_scale,
                   load_lane<kColumns>(added, place));
    }
    if (!adds_to_out) {
      store_lane(out, place, result.sums);
      return;
    }
    const int64_t target =
        out_ids != nullptr ? (out_ids[lane.group] * rows.width / kColumns) + lane.index : place;
    out_dropping.apply(result.sums, lane.group, lane.index);
    add_multiple(result, 1, load_lane<kColumns>(out, target));
    store_lane(out, target, result.sums);
  }

 private:
  HINDSIGHT_ANYWHERE static void add_multiple(State& state, float factor, Floats<kColumns> terms) {
    for (int c = 0; c < kColumns; ++c) state.sums[c] += factor * terms[c];
  }

  HINDSIGHT_ANYWHERE int32_t head_of(const Lane& lane) const {
    if (heads == 1) return 0;
    return static_cast<int32_t>(lane.index * kColumns) / (static_cast<int32_t>(rows.width) / heads);
  }
};

/// The largest (`sign` 1) or smallest (-1) value of each column; zero in an empty group. `winners`
/// gets its rank in the group. The first of equals wins, and so does a NaN.
struct PickRows {
  struct State {
    float best = 0;
    int32_t winner = -1;
  };

  EntryRows rows;
  float sign;
  float* out;
  int32_t* winners;

  HINDSIGHT_ANYWHERE void add(State& state, const Lane& lane, EdgeId entry) const {
    merge(state, {rows.of(lane.edges, entry)[lane.index],
                  static_cast<int32_t>(entry - lane.edges.offsets[lane.group])});
  }

  HINDSIGHT_ANYWHERE void merge(State& state, const State& later) const {
    if (state.winner < 0 || sign * later.best > sign * state.best || std::isnan(later.best))
      state = later;
  }

  HINDSIGHT_ANYWHERE void finish(const State& state, const Lane& lane) const {
    out[(lane.group * rows.width) + lane.index] = state.best;
    winners[(lane.group * rows.width) + lane.index] = state.winner;
  }
};

/// The gradient of PickRows over neighbours, folded over the groups of sources.
struct CreditWinners {
  struct State {
    float sum = 0;
  };

  const EdgeId* target_offsets;
  const float* grad;
  const int32_t* winners;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void add(State& state, const Lane& lane, EdgeId entry) const {
    const NodeId target = lane.edges.ends[entry];
    const int64_t place = (target * width) + lane.index;
    if (winners[place] == lane.edges.place(entry) - target_offsets[target])
      state.sum += grad[place];
  }

  HINDSIGHT_ANYWHERE static void merge(State& state, const State& later) { state.sum += later.sum; }

  HINDSIGHT_ANYWHERE void finish(const State& state, const Lane& lane) const {
    out[(lane.group * width) + lane.index] = state.sum;
  }
};

/// What a softmax divides by, in one pass (Milakov and Gimelshein, 2018). A lane is a head.
struct SoftmaxTotals {
  struct State {
    float top = -3.4e38F;  ///< Finite, so that scores which are all -infinity give zeros.
    float sum = 0;         ///< Of exp(score - top).
  };

  const float* scores;
  State* totals;
  int64_t heads;

  HINDSIGHT_ANYWHERE void add(State& state, const Lane& lane, EdgeId entry) const {
    merge(state, {scores[(entry * heads) + lane.index], 1});
  }

  HINDSIGHT_ANYWHERE static void merge(State& state, const State& later) {
    if (later.top > state.top) {
      state = {later.top, later.sum + (state.sum * expf(state.top - later.top))};
    } else {
      state.sum += later.sum * expf(later.top - state.top);
    }
  }

  HINDSIGHT_ANYWHERE void finish(const State& state, const Lane& lane) const {
    totals[(lane.group * heads) + lane.index] = state;
  }
};

/// The base of the folds that only write something for each entry.
struct Spread {
  struct State {};
  HINDSIGHT_ANYWHERE static void merge(State& /*state*/, const State& /*later*/) {}
  HINDSIGHT_ANYWHERE static void finish(const State& /*state*/, const Lane& /*lane*/) {}
};

struct SpreadSoftmax : Spread {
  const float* scores;
  const SoftmaxTotals::State* totals;
  float* out;
  int64_t heads;

  HINDSIGHT_ANYWHERE void add(State& /*state*/, const Lane& lane, EdgeId entry) const {
    const SoftmaxTotals::State total = totals[(lane.group * heads) + lane.index];
    const int64_t place = (entry * heads) + lane.index;
    out[place] = total.sum == 0 ? 0 : expf(scores[place] - total.top) / total.sum;
  }
};

struct SpreadSoftmaxGradient : Spread {
  const float* softmax;
  const float* grad;
  const float* means;  ///< Of `grad` in each group, weighted by `softmax`.
  float* out;
  int64_t heads;

  HINDSIGHT_ANYWHERE void add(State& /*state*/, const Lane& lane, EdgeId entry) const {
    const int64_t place = (entry * heads) + lane.index;
    out[place] = softmax[place] * (grad[place] - means[(lane.group * heads) + lane.index]);
  }
};

/// Copies a group's row to each of its entries; or, given `winners`, to the one that they name, and
/// zero to the others.
struct SpreadRows : Spread {
  const float* rows;
  const int32_t* winners;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void add(State& /*state*/, const Lane& lane, EdgeId entry) const {
    const int64_t place = (lane.group * width) + lane.index;
    const bool gets =
        winners == nullptr || winners[place] == entry - lane.edges.offsets[lane.group];
    out[(entry * width) + lane.index] = gets ? rows[place] : 0;
  }
};

/// Writes the group of each entry, in one lane.
struct SpreadGroups : Spread {
  NodeId* out;

  HINDSIGHT_ANYWHERE void add(State& /*state*/, const Lane& lane, EdgeId entry) const {
    out[entry] = static_cast<NodeId>(lane.group);
  }
};

}  // namespace hindsight::device
