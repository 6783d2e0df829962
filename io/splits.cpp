#include <algorithm>
#include <iterator>
#include <string_view>

#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/io/splits.h>

namespace hindsight {
namespace {

Splits draw_fifths(const Labels& labels, bool with_test_split, uint64_t seed) {
  std::vector<NodeId> nodes = labeled_nodes(labels);
  Random(RandomKey(seed).with("split")).shuffle(nodes);
  const int64_t fifth = std::ssize(nodes) / 5;
  const auto val_end = nodes.begin() + fifth;
  const auto test_end = with_test_split ? val_end + fifth : val_end;
  Splits splits{.train = {test_end, nodes.end()},
                .val = {nodes.begin(), val_end},
                .test = {val_end, test_end}};
  for (auto* split : {&splits.train, &splits.val, &splits.test}) std::ranges::sort(*split);
  return splits;
}

class SplitSettler {
 public:
  SplitSettler(GraphSource& data, const Reporter& reporter)
      : data_(data), splits_(data.splits), reporter_(reporter) {}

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
      splits_ = draw_fifths(data_.labels, !data_.test_data, seed);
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
    warn_of_overlap("training and validation", splits_.train, splits_.val);
    warn_of_overlap("training and test", splits_.train, splits_.test);
    warn_of_overlap("validation and test", splits_.val, splits_.test);
  }

 private:
  template <typename... Args>
  void say(fmt::format_string<Args...> message, Args&&... args) const {
    reporter_.notice(data_.name + ": " + fmt::format(message, std::forward<Args>(args)...));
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

  void warn_of_overlap(std::string_view both, const std::vector<NodeId>& first,
                       const std::vector<NodeId>& second) const {
    std::vector<NodeId> shared;
    std::ranges::set_intersection(first, second, std::back_inserter(shared));
    if (shared.empty()) return;
    reporter_.notice(fmt::format(
        "warning: {}: the {} splits overlap, which flatters the scores: they share node {}, and {} "
        "in all",
        data_.name, both, shared.front(), shared.size()));
  }

  GraphSource& data_;
  Splits& splits_;
  const Reporter& reporter_;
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
  return draw_fifths(data.labels, !data.test_data, seed);
}

void settle_splits(GraphSource& data, uint64_t seed, const Reporter& reporter) {
  SplitSettler(data, reporter).settle(seed);
}

}  // namespace hindsight
