#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/node_set.h>

namespace hindsight {

/// Where each row goes when batches are fixed. A batch writes one outbox, with a copy of each of
/// its rows for each batch that reads it, grouped by reader. So a push is one long write, and a
/// pull one read from each other outbox. Stores of any width can share a layout.
///
/// A reader's segment starts with the rows that no earlier segment has, and a last segment has the
/// rows that nobody reads. So one copy of each row is a few long reads as well.
class OutboxLayout {
 public:
  /// The batches of `grouping` must be ranges of nodes, as kFixed and kInOrder make them. Up to
  /// `cached_rows` rows, those that most batches read, stay in RAM instead.
  OutboxLayout(const ClusterBatches& grouping, int64_t cached_rows);

  /// The RAM that a layout takes at most, while it is made too, given the halo rows of all batches.
  static int64_t bytes(int64_t nodes, int64_t batches, int64_t halo_rows);

  /// Rows that no other batch reads are never among them.
  int64_t cached_rows() const { return cached_rows_; }
  int64_t file_bytes(int64_t row_bytes) const { return offsets(row_bytes).back(); }

  NodeId num_nodes() const { return first_node_.back(); }
  int32_t batch_of(NodeId row) const;
  NodeRange own(int32_t batch) const { return {first_node_[batch], first_node_[batch + 1]}; }
  /// The row of each copy in a batch's outbox.
  std::span<const NodeId> outbox(int32_t batch) const { return outboxes_[batch]; }
  /// Where each outbox starts in the file, and where the last one ends: all at whole blocks.
  std::vector<int64_t> offsets(int64_t row_bytes) const;
  /// Which of the cached rows `row` is, if any.
  std::optional<int32_t> cache_slot(NodeId row) const;

  /// The `index`-th row of a gather, as the `place`-th copy in the outbox of `batch`.
  struct Copy {
    int32_t batch = 0;
    int32_t place = 0;
    int32_t index = 0;
  };

  // These take rising rows, and give a copy of each that is not cached, in the file's order.
  /// The copies that were made for the batch whose halo is `rows`, if there is such a batch.
  std::optional<std::vector<Copy>> halo_copies(std::span<const NodeId> rows) const;
  /// The first copies. Takes time in proportion to the outboxes that have them.
  std::vector<Copy> first_copies(std::span<const NodeId> rows) const;

 private:
  /// What one batch writes for one other: two lists of rows, each of which rises.
  struct Segment {
    int32_t writer = 0;
    int32_t start = 0;
    int32_t count = 0;
  };

  void choose_cached(std::span<const int32_t> readers, int64_t most);
  void reserve_outboxes(const ClusterBatches& grouping,
                        std::span<const ClusterBatches::Group> groups, int64_t cached_rows);
  std::vector<Segment> post(std::vector<NodeId> halo, std::vector<bool>& posted);

  std::vector<NodeId> first_node_{0};
  std::vector<std::vector<NodeId>> outboxes_;
  std::unordered_map<uint64_t, std::vector<Segment>> inboxes_;  ///< By the halo's fingerprint.
  NodeSet cached_{0};
  int64_t cached_rows_ = 0;
};

}  // namespace hindsight
