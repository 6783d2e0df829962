#pragma once

// The device kernels that read a row of scores, one for each class. A thread has a whole row.

#include <array>
#include <cmath>
#include <cstdint>

#include <hindsight/kernels/device/anywhere.h>

namespace hindsight::device {

/// Each row's first highest score, or -1 if any of its scores is not finite.
struct BestClass {
  const float* scores;
  int32_t* out;
  int32_t classes;

  HINDSIGHT_ANYWHERE void operator()(int64_t row) const {
    const float* own = scores + (row * classes);
    int32_t best = 0;
    float top = own[0];
    bool finite = true;
    HINDSIGHT_OVERLAP_LOADS
    for (int32_t c = 0; c < classes; ++c) {
      finite = finite && std::isfinite(own[c]);
      best = own[c] > top ? c : best;
      top = own[c] > top ? own[c] : top;
    }
    out[row] = finite ? best : -1;
  }
};

/// The labelled rows of a matrix of scores.
struct LabeledScores {
  const float* scores;
  const int64_t* rows;  ///< Distinct.
  const int64_t* labels;
  float* log_sums;  ///< For each of `rows`, the logarithm of the sum of its scores' exponentials.
  int64_t classes;
};

/// The terms of a cross-entropy, as one column to be summed. It fills `log_sums`.
struct CrossEntropy : LabeledScores {
  static constexpr int kColumns = 1;
  static constexpr int kSums = 1;

  HINDSIGHT_ANYWHERE void add(std::array<double, 1>& sums, int64_t i, int64_t /*lane*/) const {
    const float* own = scores + (rows[i] * classes);
    float top = own[0];
    HINDSIGHT_OVERLAP_LOADS
    for (int64_t c = 1; c < classes; ++c) top = own[c] > top ? own[c] : top;
    float sum = 0;
    HINDSIGHT_OVERLAP_LOADS
    for (int64_t c = 0; c < classes; ++c) sum += expf(own[c] - top);
    log_sums[i] = top + logf(sum);
    // A label that is no class has no loss either.
    const bool known = labels[i] >= 0 && labels[i] < classes;
    sums[0] += known ? logf(sum) - (own[labels[i]] - top) : NAN;
  }
};

/// The gradient of its mean, for one score of a labelled row.
struct CrossEntropyGradient : LabeledScores {
  const float* grad;
  float share;
  float* out;

  HINDSIGHT_ANYWHERE void operator()(int64_t element) const {
    const int64_t i = element / classes;
    const int64_t c = element - (i * classes);
    const int64_t place = (rows[i] * classes) + c;
    out[place] = *grad * share * (expf(scores[place] - log_sums[i]) - (c == labels[i] ? 1.0F : 0));
  }
};

}  // namespace hindsight::device
