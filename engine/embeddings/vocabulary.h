#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/reporter.h>
#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// A view of what the user calls a graph's nodes, in the order in which a loader numbers them.
struct NodeIds {
  explicit NodeIds(const Dataset& data);
  /// Node `i` is the source's node `order[i]`; an empty `order` is the source's own.
  explicit NodeIds(const GraphSource& source, std::span<const NodeId> order = {});

  NodeId row_of(NodeId node) const { return order.empty() ? node : order[node]; }
  NodeId user_id(NodeId node) const {
    return user_ids.empty() ? row_of(node) : user_ids[row_of(node)];
  }
  std::span<const int64_t> features_of(NodeId node) const;
  std::string name_of(NodeId node) const;

  std::string_view graph_name;
  NodeId nodes;
  const IdFeatures* features;
  std::span<const NodeId> order;  ///< Each node's row in `features` and `user_ids`.
  std::span<const NodeId> user_ids;
  std::shared_ptr<const NodeNames> names;
};

/// Which row of an EmbeddingTable belongs to which of the user's ids. Rows follow the order in
/// which nodes first have them, so that a cluster's lie together.
class Vocabulary {
 public:
  static constexpr NodeId kNoRow = -1;

  /// Of all the graph's id features, or of its nodes if it has none.
  Vocabulary(const NodeIds& ids, const Reporter& reporter);
  /// Reads what `save` wrote.
  Vocabulary(const EmbeddingShape& shape, int64_t name_bytes, const ByteSource& in);
  void save(const ByteSink& out) const;

  /// The size that it would have, and the most RAM that it takes.
  static int64_t size_for(const NodeIds& ids);
  static int64_t held_bytes(const EmbeddingShape& shape, int64_t name_bytes);
  static int64_t name_bytes_for(const NodeIds& ids);

  NodeId size() const { return static_cast<NodeId>(rows_.size()); }
  int64_t id_width() const { return id_width_; }
  int64_t name_bytes() const { return names_ ? std::ssize(names_->text()) : 0; }

  /// The rows of each node's ids. One that is missing or unseen has kNoRow, and the unseen ones get
  /// one warning.
  std::vector<NodeId> rows_of(const NodeIds& ids, const Reporter& reporter) const;

  /// For each row, the place of its id among the sorted ones; and that id as the user writes it.
  std::vector<NodeId> entries_by_row() const;
  std::string text_of(NodeId entry) const;

 private:
  NodeId entry_of_feature(int64_t id) const;
  NodeId entry_of_node(const NodeIds& ids, NodeId node) const;

  int64_t id_width_;
  std::vector<int64_t> ids_;                // Rising; only for id features.
  std::shared_ptr<const NodeNames> names_;  // Only for nodes that are not numbered from 0.
  std::vector<NodeId> rows_;                // Of each entry.
};

/// Gives each learned vector to the owner of the first node that has its id.
std::shared_ptr<const Shard> embedding_shard(const Vocabulary& vocabulary, const NodeIds& ids,
                                             const Shard& nodes);

}  // namespace hindsight
