#pragma once

// The device kernels of elements.h that read or write a row per edge.

#include <cmath>
#include <cstdint>

#include <hindsight/kernels/edge_view.h>

// Marks a function that both a GPU and the host run.
#ifdef __CUDACC__
#define HINDSIGHT_ANYWHERE __host__ __device__
#else
#define HINDSIGHT_ANYWHERE
#endif

namespace hindsight::device {

/// Adds up a group's messages, for an element of `out`.
struct SumMessages {
  EdgeView edges;
  const float* messages;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    float sum = 0;
    for (EdgeId k = edges.offsets[i / width]; k < edges.offsets[(i / width) + 1]; ++k)
      sum += messages[(edges.place(k) * width) + (i % width)];
    out[i] = sum;
  }
};

/// The largest (`sign` 1) or smallest (-1) of a target's messages, for an element of `out`.
/// `winners` gets its rank among them. A NaN wins.
struct PickMessages {
  EdgeView by_target;
  const float* messages;
  float sign;
  float* out;
  int32_t* winners;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const EdgeId first = by_target.offsets[i / width];
    float best = 0;
    EdgeId winner = first;
    for (EdgeId e = first; e < by_target.offsets[(i / width) + 1]; ++e) {
      const float value = messages[(e * width) + (i % width)];
      if (e == first || sign * value > sign * best || std::isnan(value)) {
        best = value;
        winner = e;
      }
    }
    out[i] = best;
    winners[i] = static_cast<int32_t>(winner - first);
  }
};

/// Copies an element of `rows` to each edge into its node; or, given `winners`, to the one that
/// they name, and zero to the others.
struct SpreadRows {
  EdgeView by_target;
  const float* rows;
  const int32_t* winners;
  float* out;
  int64_t width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const EdgeId first = by_target.offsets[i / width];
    for (EdgeId e = first; e < by_target.offsets[(i / width) + 1]; ++e)
      out[(e * width) + (i % width)] = winners == nullptr || winners[i] == e - first ? rows[i] : 0;
  }
};

/// Adds up the rows of a group's other ends, with a weight per edge and head, for an element of
/// `out`.
struct WeighEnds {
  EdgeView edges;
  const float* weights;
  const float* x;
  float* out;
  int64_t heads;
  int64_t head_width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const int64_t width = heads * head_width;
    const int64_t column = i % width;
    const int64_t head = column / head_width;
    float sum = 0;
    for (EdgeId k = edges.offsets[i / width]; k < edges.offsets[(i / width) + 1]; ++k)
      sum += weights[(edges.place(k) * heads) + head] * x[(edges.ends[k] * width) + column];
    out[i] = sum;
  }
};

/// The dot product of the rows at an edge's two ends, for one entry of `by_source` and one head.
struct DotEnds {
  EdgeView by_source;
  const NodeId* sources;
  const float* at_sources;
  const float* at_targets;
  float* out;
  int64_t heads;
  int64_t head_width;

  HINDSIGHT_ANYWHERE void operator()(int64_t i) const {
    const EdgeId edge = by_source.place(i / heads);
    const int64_t head = i % heads;
    const float* a = at_sources + (((sources[edge] * heads) + head) * head_width);
    const float* b = at_targets + (((by_source.ends[i / heads] * heads) + head) * head_width);
    float sum = 0;
    for (int64_t c = 0; c < head_width; ++c) sum += a[c] * b[c];
    out[(edge * heads) + head] = sum;
  }
};

}  // namespace hindsight::device
