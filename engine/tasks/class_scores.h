#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <hindsight/engine/train_options.h>
#include <hindsight/engine/train_result.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

class Ranks;

/// With several labels for each node, each node and class is one yes-or-no decision, made at a
/// score of 0. Mean recall is over the classes that occur, and ROC AUC the mean over those that
/// have both members and others.
///
/// It takes predictions a node at a time, so that they need never all be in memory. ROC AUC is the
/// exception: it keeps a number per node and class.
class ClassTally {
 public:
  ClassTally(int64_t num_classes, bool multi_label, bool with_roc_auc);

  /// `logits` has a value per class. `labels` has the node's class, or a 0 or 1 per class.
  void add(std::span<const float> logits, std::span<const int32_t> labels);

  /// Whether a node's best class is all that it needs of its scores.
  bool takes_best_class() const { return !multi_label_ && !with_roc_auc_; }
  /// `best` is negative if the scores were not finite.
  void add_best(int64_t best, int32_t label);

  /// Adds the nodes of all other ranks, which call it too.
  void merge(const Ranks& ranks);

  /// Absent if no node was added.
  std::optional<Scores> finish() const;

 private:
  struct Counts {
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
  std::vector<Counts> classes_;
};

/// The metric of `options`, or what Metric::kAuto stands for on `source`. Throws InputError if
/// the validation nodes cannot tell a good model from a useless one.
Metric class_metric(const GraphSource& source, const TrainOptions& options);

}  // namespace hindsight
