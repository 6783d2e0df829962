#include <algorithm>
#include <cmath>

#include <hindsight/core/error.h>
#include <hindsight/engine/tasks/class_tally.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {
namespace {

double fraction(int64_t part, int64_t whole) {
  return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

// The chance that a member outscores another node, with a tie as half.
double area_under_curve(const std::vector<double>& members, std::vector<double> others) {
  std::ranges::sort(others);
  int64_t half_wins = 0;
  for (const double score : members) {
    const auto tied = std::ranges::equal_range(others, score);
    half_wins += (2 * (tied.begin() - others.begin())) + std::ssize(tied);
  }
  return fraction(half_wins, 2 * std::ssize(members) * std::ssize(others));
}

}  // namespace

ClassTally::ClassTally(int64_t num_classes, bool multi_label, bool with_roc_auc)
    : multi_label_(multi_label), with_roc_auc_(with_roc_auc), classes_(num_classes) {}

void ClassTally::add(std::span<const float> logits, std::span<const int32_t> labels) {
  if (logits.size() != classes_.size() || labels.size() != (multi_label_ ? classes_.size() : 1) ||
      labels[0] < 0 || (!multi_label_ && labels[0] >= std::ssize(classes_))) {
    throw InputError("ClassTally: a node's {} scores and {} labels do not fit {} classes",
                     logits.size(), labels.size(), classes_.size());
  }
  if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) {
    throw Error("the model's output is not finite: it has diverged; lower lr, or set clip");
  }
  ++nodes_;
  if (with_roc_auc_) rank(logits, labels);
  if (!multi_label_) {
    // Not max_element, whose every step waits for a load.
    const int64_t best = std::ranges::find(logits, std::ranges::max(logits)) - logits.begin();
    ++classes_[best].predicted;
    ++classes_[labels[0]].members;
    classes_[best].found += best == labels[0] ? 1 : 0;
    return;
  }
  for (size_t c = 0; c < classes_.size(); ++c) {
    classes_[c].members += labels[c];
    classes_[c].predicted += logits[c] > 0 ? 1 : 0;
    classes_[c].found += logits[c] > 0 ? labels[c] : 0;
  }
}

void ClassTally::rank(std::span<const float> logits, std::span<const int32_t> labels) {
  // Competing classes are ranked by log-probability. The best class's own term is left out of the
  // sum, so that confident predictions do not all round to one tie.
  double best = 0;
  double log_sum = 0;
  if (!multi_label_) {
    const auto top = std::ranges::max_element(logits);
    best = *top;
    double rest = 0;
    for (auto logit = logits.begin(); logit != logits.end(); ++logit) {
      if (logit != top) rest += std::exp(*logit - best);
    }
    log_sum = std::log1p(rest);
  }
  for (int64_t c = 0; c < std::ssize(classes_); ++c) {
    const bool member = multi_label_ ? labels[c] == 1 : labels[0] == c;
    (member ? classes_[c].member_scores : classes_[c].other_scores)
        .push_back(logits[c] - best - log_sum);
  }
}

void ClassTally::merge(const Ranks& ranks) {
  if (!ranks.several()) return;
  std::vector<int64_t*> counts{&nodes_};
  for (Counts& tally : classes_) {
    counts.insert(counts.end(), {&tally.members, &tally.found, &tally.predicted});
    if (!with_roc_auc_) continue;
    for (auto* scores : {&tally.member_scores, &tally.other_scores})
      *scores = ranks.gather(*scores).values;
  }
  ranks.sum_each(counts);
}

std::optional<Scores> ClassTally::finish() const {
  if (nodes_ == 0) return std::nullopt;
  Counts all;
  double recalls = 0;
  double areas = 0;
  int occurring = 0;
  int ranked = 0;
  for (const Counts& tally : classes_) {
    all.members += tally.members;
    all.found += tally.found;
    all.predicted += tally.predicted;
    recalls += fraction(tally.found, tally.members);
    occurring += tally.members > 0 ? 1 : 0;
    if (tally.member_scores.empty() || tally.other_scores.empty()) continue;
    areas += area_under_curve(tally.member_scores, tally.other_scores);
    ++ranked;
  }
  const int64_t decisions = nodes_ * std::ssize(classes_);
  const int64_t mistakes = all.members + all.predicted - (2 * all.found);
  Scores scores{{{"accuracy", multi_label_ ? fraction(decisions - mistakes, decisions)
                                           : fraction(all.found, nodes_)},
                 {"mean_recall", recalls / std::max(occurring, 1)},
                 {"micro_f1", fraction(2 * all.found, all.members + all.predicted)}}};
  if (ranked > 0) scores.values["roc_auc"] = areas / ranked;
  return scores;
}

}  // namespace hindsight
