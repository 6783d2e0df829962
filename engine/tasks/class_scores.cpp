#include <algorithm>
#include <cmath>
#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/engine/tasks/class_scores.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/runtime/rank_group.h>
#include <hindsight/runtime/ranks.h>

namespace hindsight {
namespace {

void require_finite_output(bool finite) {
  if (!finite)
    throw Error("the model's output is not finite: it has diverged; lower lr, or set clip");
}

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

bool labels_differ(const Labels& labels, const std::vector<NodeId>& nodes) {
  const auto of = [&](NodeId node) {
    return std::span(labels.values).subspan(node * labels.width(), labels.width());
  };
  return std::ranges::any_of(
      nodes, [&](NodeId node) { return !std::ranges::equal(of(node), of(nodes.front())); });
}

// Where one class is far the most common, always naming it is accurate, and yet of no use.
Metric usual_metric(const Labels& labels) {
  constexpr int64_t kCommonPerRare = 3;
  if (labels.ranked) return Metric::kRocAuc;
  if (labels.multi_label) return Metric::kMicroF1;
  std::vector<int64_t> sizes = class_sizes(labels);
  std::erase(sizes, 0);
  const int64_t largest = std::ranges::max(sizes);
  const int64_t rest = std::reduce(sizes.begin(), sizes.end()) - largest;
  if (rest == 0 || kCommonPerRare * rest >= largest) return Metric::kAccuracy;
  return sizes.size() == 2 ? Metric::kRocAuc : Metric::kMeanRecall;
}

// How many nodes `split` has, or the graph that takes its place, if all are of one class.
int64_t nodes_of_one_class(const GraphSource& source, const std::vector<NodeId>& split,
                           const GraphSource* separate) {
  const Labels& labels = separate != nullptr ? separate->labels : source.labels;
  const std::vector<NodeId> nodes = separate != nullptr ? labeled_nodes(labels) : split;
  return labels_differ(labels, nodes) ? 0 : std::ssize(nodes);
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
  require_finite_output(std::ranges::all_of(logits, [](float x) { return std::isfinite(x); }));
  if (with_roc_auc_) rank(logits, labels);
  if (!multi_label_) {
    // Not max_element, whose every step waits for a load.
    add_best(std::ranges::find(logits, std::ranges::max(logits)) - logits.begin(), labels[0]);
    return;
  }
  ++nodes_;
  for (size_t c = 0; c < classes_.size(); ++c) {
    classes_[c].members += labels[c];
    classes_[c].predicted += logits[c] > 0 ? 1 : 0;
    classes_[c].found += logits[c] > 0 ? labels[c] : 0;
  }
}

void ClassTally::add_best(int64_t best, int32_t label) {
  require_finite_output(best >= 0);
  ++nodes_;
  ++classes_.at(best).predicted;
  ++classes_.at(label).members;
  classes_[best].found += best == label ? 1 : 0;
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
      *scores = ranks.together().gather(*scores).values;
  }
  ranks.together().sum_each(counts);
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

Metric class_metric(const GraphSource& source, const TrainOptions& options) {
  const bool open = options.metric == Metric::kAuto;
  const Metric metric = open ? usual_metric(source.labels) : options.metric;
  if (options.eval_every == 0) return metric;

  // A split of a few nodes is often of one class by chance, and a run under way may go on.
  const bool resumes = options.resume && std::filesystem::exists(options.checkpoint);
  const bool ranked = metric == Metric::kRocAuc;
  if (!ranked && (resumes || !labels_differ(source.labels, source.splits.train))) return metric;
  const int64_t most_alike = ranked ? 0 : 4;

  if (nodes_of_one_class(source, source.splits.val, source.val_data.get()) > most_alike) {
    throw InputError(
        "the validation nodes of {} are all of one class, so {}; put nodes of two classes in that "
        "split, or pass --eval-every 0",
        source.name,
        ranked ? "they have no ROC AUC" : "a model that always predicts it would score 100%");
  }
  if (nodes_of_one_class(source, source.splits.test, source.test_data.get()) > most_alike) {
    options.reporter.notice(fmt::format(
        "the test nodes are all of one class, so {}",
        ranked ? "there is no test ROC AUC" : "the test score says nothing of the others"));
  }
  return metric;
}

}  // namespace hindsight
