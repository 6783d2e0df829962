#pragma once

#include <cstdint>
#include <optional>

namespace hindsight {

enum class Metric : uint8_t {
  kAuto,  ///< Micro-F1 for several labels, ROC AUC for two uneven classes, otherwise accuracy.
  kAccuracy,
  kMeanRecall,
  kMicroF1,
  kRocAuc,
};

/// Fractions from 0 to 1. With several labels per node, each node and class is one yes-or-no
/// decision, made at a score of 0.
struct Scores {
  double accuracy = 0;
  double mean_recall = 0;  ///< Over the classes that occur.
  double micro_f1 = 0;
  /// The mean over classes of one against the rest. Absent unless asked for, or if no class has
  /// both members and others.
  std::optional<double> roc_auc;

  std::optional<double> get(Metric metric) const;
};

}  // namespace hindsight
