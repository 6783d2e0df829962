#pragma once

#include <cstdint>

#include <hindsight/io/source/edge_changes.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/import_step.h>
#include <hindsight/io/stored/stored_matrix.h>

namespace hindsight {

/// Counts edges in any order, and tells as Graph does whether each has a reverse of equal weight.
class EdgeBalance {
 public:
  void add(const EdgeChunk& edges);

  EdgeId edges() const { return edges_; }
  EdgeId loops() const { return loops_; }
  bool symmetric() const { return imbalance_ == 0; }
  /// Whether the reverses have equal attributes too.
  bool mirrored() const { return symmetric() && attribute_imbalance_ == 0; }

 private:
  EdgeId edges_ = 0;
  EdgeId loops_ = 0;
  uint64_t imbalance_ = 0;
  uint64_t attribute_imbalance_ = 0;
};

struct SortedEdges {
  StoredMatrix matrix;
  EdgeBalance balance;
  NodeId isolated = 0;
  /// The pairs of nodes with several edges from the smaller id to the larger, or several loops.
  EdgeId repeated_pairs = 0;
  EdgeId merged = 0;  ///< See EdgeChanges.
};

enum class Pairing : uint8_t {
  kAsListed,
  kUndirected,  ///< As to_undirected does.
};

/// How to pair the edges of `source`. A stored dataset needs no pairing: if it is undirected, it
/// lists both directions.
Pairing pairing_of(const GraphSource& source);
MatrixShape listed_shape(const GraphSource& source);
/// The shape of what the sorter gets, which has each edge twice if it is to be made undirected.
MatrixShape sorted_shape(MatrixShape listed, Pairing pairing);

/// Streams the edges of `source`. Throws InputError unless they are as it says.
void stream_checked_edges(const GraphSource& source, const TakeEdges& take);

/// Writes the graph of `edges`, which lie within `listed`, with sorted rows.
SortedEdges write_sorted_edges(const EdgeStream& edges, const MatrixShape& listed, Pairing pairing,
                               ImportStep step);

}  // namespace hindsight
