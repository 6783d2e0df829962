#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace hindsight {

class Ranks;

enum class Metric : uint8_t {
  kAuto,  ///< Micro-F1 for multi-label data, otherwise accuracy.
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

inline std::optional<double> chosen(const std::optional<Scores>& scores, Metric metric) {
  return scores ? scores->get(metric) : std::nullopt;
}

/// Scores predictions a node at a time, so that they need never all be in memory. ROC AUC is the
/// exception: it keeps a number per node and class.
class Scorer {
 public:
  Scorer(int64_t num_classes, bool multi_label, bool with_roc_auc);

  /// `logits` has a value per class. `labels` has the node's class, or a 0 or 1 per class.
  void add(std::span<const float> logits, std::span<const int32_t> labels);

  /// Adds the nodes of all other ranks, which call it too.
  void merge(const Ranks& ranks);

  /// Absent if no node was added.
  std::optional<Scores> finish() const;

 private:
  struct ClassTally {
    int64_t members = 0;
    int64_t found = 0;      // Members that were predicted.
    int64_t predicted = 0;  // Members or not.
    std::vector<double> member_scores;
    std::vector<double> other_scores;
  };

  void rank(std::span<const float> logits, std::span<const int32_t> labels);

  bool multi_label_;
  bool with_roc_auc_;
  int64_t nodes_ = 0;
  std::vector<ClassTally> classes_;
};

}  // namespace hindsight
