#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/graph.h>
#include <hindsight/core/ids.h>

namespace hindsight {

/// The user's id for each node, in the source's numbering. That numbering sorts the ids, so it does
/// not depend on the order of any file, and finding one needs no index.
class NodeNames {
 public:
  /// Natural numbers come first, by value. Other text follows by bytes, with ASCII letter case
  /// breaking only ties.
  static bool before(std::string_view first, std::string_view second);

  /// `text` is each name followed by a zero byte. Throws InputError unless they rise.
  explicit NodeNames(std::string text);

  NodeId size() const { return static_cast<NodeId>(starts_.size() - 1); }
  std::string_view name(NodeId node) const {
    return std::string_view(text_).substr(starts_[node], starts_[node + 1] - starts_[node] - 1);
  }
  std::optional<NodeId> find(std::string_view wanted) const;
  /// As the constructor takes it.
  const std::string& text() const { return text_; }
  int64_t held_bytes() const { return std::ssize(text_) + (8 * std::ssize(starts_)); }

 private:
  std::string text_;
  std::vector<int64_t> starts_;
};

/// A row of numbers per node: dense and row-major, or sparse in CSR form.
struct Features {
  int64_t width = 0;
  std::vector<float> values;
  std::vector<EdgeId> offsets;   ///< Sparse only: where each row starts, and the end.
  std::vector<int32_t> columns;  ///< Sparse only: each value's column, rising within a row.

  bool sparse() const { return !offsets.empty(); }
};

/// Integers that each stand for a learned embedding: `width` for each node, row-major.
struct IdFeatures {
  static constexpr int64_t kMissing = -1;

  int64_t width = 0;
  std::vector<int64_t> values;  ///< Each is kMissing or from 0, with any gaps.
};

/// What each node should be classified as.
struct Labels {
  static constexpr int32_t kUnlabeled = -1;

  int64_t num_classes = 0;  ///< Counted over all nodes, whatever their split.
  bool multi_label = false;
  /// A class per node, or with `multi_label` a 0 or 1 per node and class. An unlabelled node has
  /// kUnlabeled throughout. Empty if the source has no labels.
  std::vector<int32_t> values;
  std::vector<std::string> names;  ///< The user's name for each class, or empty for numbers.
  bool ranked = false;             ///< Whether the source asks to be scored by ROC AUC.

  /// Values per node.
  int64_t width() const { return multi_label ? num_classes : 1; }
  bool labeled(NodeId node) const { return !values.empty() && values[node * width()] >= 0; }
};

/// The labelled nodes to train on, to choose the best epoch by, and to report. Each list rises.
struct Splits {
  std::vector<NodeId> train;
  std::vector<NodeId> val;
  std::vector<NodeId> test;

  bool empty() const { return train.empty() && val.empty() && test.empty(); }
};

/// A graph in RAM with everything that belongs to its nodes.
struct Dataset {
  std::string name;  ///< For messages: the path or name that the user gave.
  Graph graph;
  Features features;
  IdFeatures id_features;
  Labels labels;
  Splits splits;
  /// The user's number for each node. Empty until the nodes are renumbered.
  std::vector<NodeId> user_ids;
  /// Separate graphs to validate and test on, if any. All their labelled nodes are scored, and
  /// they take the place of `splits.val` and `splits.test`.
  std::shared_ptr<const Dataset> val_data;
  std::shared_ptr<const Dataset> test_data;
  /// The ids in the user's files, indexed by user_id(node). Null if they are those numbers.
  std::shared_ptr<const NodeNames> node_names;
  /// What was taken off each feature column, so that float32 keeps the differences between values
  /// such as Unix times. Empty if nothing was.
  std::vector<double> feature_bases;
  /// The rising user ids of the nodes that had no row of features. Their rows here are zeros, and
  /// a Trainer puts them at the training graph's mean.
  std::vector<NodeId> rowless;

  NodeId num_nodes() const { return graph.num_nodes(); }
  NodeId user_id(NodeId node) const { return user_ids.empty() ? node : user_ids[node]; }
};

/// Throws InputError, naming the node where there is one, if the parts of `data` disagree in size,
/// a feature, weight or attribute is not finite, a label or id is out of range, a split names a
/// node that is missing or unlabelled, or a separate graph's widths or labels differ from its own.
void validate(const Dataset& data);

}  // namespace hindsight
