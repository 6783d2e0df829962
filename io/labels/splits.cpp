#include <algorithm>
#include <functional>
#include <iterator>
#include <numeric>
#include <string_view>

#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/labels/classes.h>
#include <hindsight/io/labels/label_checks.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/source/data_rules.h>

namespace hindsight {
namespace {

// Groups of nodes, numbered from 0, of which each split gets its share.
struct Strata {
  int64_t count = 1;
  std::function<int64_t(NodeId node)> of = [](NodeId) { return 0; };
};

// A node with several labels goes with its rarest, which chance is the most likely to leave out.
Strata strata_by_class(const Labels& labels) {
  if (!labels.multi_label)
    return {labels.num_classes, [&labels](NodeId node) { return labels.values[node]; }};
  return {labels.num_classes + 1, [&labels, sizes = class_sizes(labels)](NodeId node) {
            int64_t rarest = labels.num_classes;
            for (int64_t label = 0; label < labels.num_classes; ++label) {
              if (labels.values[(node * labels.width()) + label] != 1) continue;
              if (rarest == labels.num_classes || sizes[label] < sizes[rarest]) rarest = label;
            }
            return rarest;
          }};
}

// How many nodes of each stratum a held-out split gets. That is a fifth, and at least one of a
// stratum of `least_size`, rounded so that the split has a fifth of all nodes if it can.
std::vector<int64_t> held_out_counts(const std::vector<int64_t>& sizes, int64_t least_size) {
  std::vector<int64_t> counts(sizes.size());
  int64_t lacking = std::reduce(sizes.begin(), sizes.end()) / 5;
  if (lacking == 0) return counts;
  for (size_t i = 0; i < sizes.size(); ++i) {
    counts[i] = std::max<int64_t>(sizes[i] / 5, sizes[i] >= least_size ? 1 : 0);
    lacking -= counts[i];
  }
  std::vector<size_t> most_owed_first(sizes.size());
  std::iota(most_owed_first.begin(), most_owed_first.end(), 0);
  std::ranges::stable_sort(most_owed_first, {},
                           [&](size_t i) { return (5 * counts[i]) - sizes[i]; });
  for (const size_t i : most_owed_first) {
    if (lacking <= 0 || sizes[i] <= 5) continue;
    ++counts[i];
    --lacking;
  }
  return counts;
}

Splits draw_fifths(const Labels& labels, const Strata& strata, bool with_test_split,
                   uint64_t seed) {
  std::vector<NodeId> nodes = labeled_nodes(labels);
  Random(RandomKey(seed).with("split")).shuffle(nodes);
  std::vector<int64_t> sizes(strata.count);
  for (const NodeId node : nodes) ++sizes[strata.of(node)];
  // Training gets a class's first node, validation its second, and the test its third.
  std::vector<int64_t> val_left = held_out_counts(sizes, 2);
  std::vector<int64_t> test_left =
      with_test_split ? held_out_counts(sizes, 3) : std::vector<int64_t>(sizes.size());
  Splits splits;
  for (const NodeId node : nodes) {
    const int64_t stratum = strata.of(node);
    if (val_left[stratum]-- > 0) {
      splits.val.push_back(node);
    } else {
      (test_left[stratum]-- > 0 ? splits.test : splits.train).push_back(node);
    }
  }
  for (auto* split : {&splits.train, &splits.val, &splits.test}) {
    split->shrink_to_fit();
    std::ranges::sort(*split);
  }
  return splits;
}

class SplitSettler {
 public:
  SplitSettler(GraphSource& data, const LoadOptions& options)
      : data_(data), splits_(data.splits), options_(options) {}

  void settle(uint64_t seed) {
    if (data_.labels.values.empty()) {
      if (!splits_.empty()) say("there are no labels, so the splits are dropped");
      splits_ = {};
      return;
    }
    const bool has_splits = !splits_.empty();
    const bool has_training_split = !splits_.train.empty();
    tidy("training", splits_.train);
    tidy("validation", splits_.val);
    tidy("test", splits_.test);
    if (!has_splits && !data_.val_data) {
      const Strata strata =
          DataRules(options_).stratifies_splits ? strata_by_class(data_.labels) : Strata();
      splits_ = draw_fifths(data_.labels, strata, !data_.test_data, seed);
      data_.split_seed = seed;
      say("no split is given, so seed {} drew {}: {} training, {} validation and {} test nodes",
          seed, data_.test_data ? "80/20" : "60/20/20", splits_.train.size(), splits_.val.size(),
          splits_.test.size());
    } else if (!has_training_split) {
      train_on_the_rest();
    }
    if (splits_.train.empty()) {
      throw InputError("{}: no labelled node is left to train on; put some in the training split",
                       data_.name);
    }
    if (data_.val_data) give_way("validation", splits_.val);
    if (data_.test_data) give_way("test", splits_.test);
    if (splits_.val.empty() && !data_.val_data) say("there are no validation nodes");
    if (options_.allow_split_overlap || !is_checked_on_reading(data_, options_)) return;
    refuse_overlap("training and validation", splits_.train, splits_.val);
    refuse_overlap("training and test", splits_.train, splits_.test);
    refuse_overlap("validation and test", splits_.val, splits_.test);
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> message, Args&&... args) const {
    options_.reporter.notice(data_.name + ": " + fmt::format(message, std::forward<Args>(args)...));
  }

  void tidy(std::string_view split, std::vector<NodeId>& nodes) const {
    std::ranges::sort(nodes);
    const auto repeats = std::ranges::unique(nodes);
    if (!repeats.empty()) say("dropped repeats from the {} split: {}", split, repeats.size());
    nodes.erase(repeats.begin(), repeats.end());
    const size_t unlabelled =
        std::erase_if(nodes, [&](NodeId node) { return !data_.labels.labeled(node); });
    if (unlabelled > 0) say("dropped unlabelled nodes from the {} split: {}", split, unlabelled);
  }

  void train_on_the_rest() {
    const bool holds_out = !splits_.empty();
    splits_.train = labeled_nodes(data_.labels);
    std::erase_if(splits_.train, [&](NodeId node) {
      return std::ranges::binary_search(splits_.val, node) ||
             std::ranges::binary_search(splits_.test, node);
    });
    say("no training split is given, so it is all {} labelled nodes{}", splits_.train.size(),
        holds_out ? " outside the other splits" : "");
  }

  void give_way(std::string_view split, std::vector<NodeId>& nodes) const {
    if (!nodes.empty()) say("the {0} graph takes the place of the {0} split", split);
    nodes.clear();
  }

  void refuse_overlap(std::string_view both, const std::vector<NodeId>& first,
                      const std::vector<NodeId>& second) const {
    std::vector<NodeId> shared;
    std::ranges::set_intersection(first, second, std::back_inserter(shared));
    if (shared.empty()) return;
    throw InputError(
        "{}: the {} splits overlap, which flatters the scores: they share node {}, and {} in all; "
        "put each node in one split, or pass --allow-split-overlap",
        data_.name, both,
        data_.node_names ? fmt::format("'{}'", printable(data_.node_names->name(shared.front())))
                         : std::to_string(shared.front()),
        shared.size());
  }

  GraphSource& data_;
  Splits& splits_;
  const LoadOptions& options_;
};

}  // namespace

std::vector<NodeId> labeled_nodes(const Labels& labels) {
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node * labels.width() < std::ssize(labels.values); ++node) {
    if (labels.labeled(node)) nodes.push_back(node);
  }
  return nodes;
}

std::vector<NodeId> labeled_nodes(const Dataset& data) { return labeled_nodes(data.labels); }

Splits draw_splits(const Dataset& data, uint64_t seed) {
  return draw_fifths(data.labels, {}, !data.test_data, seed);
}

void settle_splits(GraphSource& data, uint64_t seed, const LoadOptions& options) {
  SplitSettler(data, options).settle(seed);
}

}  // namespace hindsight
