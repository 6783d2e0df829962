#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/table/node_columns.h>
#include <hindsight/io/table/sparse_features.h>

namespace hindsight::table {

/// All of a node table but its dense features, by row.
struct NodeTable {
  NodeColumns columns;
  std::vector<IdCode> rows;
  IdSet nodes;
  IdFeatures id_features;
  Labels labels;
  std::array<std::vector<IdCode>, 3> splits;
  std::optional<ListedFeatures> sparse;  ///< All its features, if some are sparse.

  /// Whether the ids only count the rows, so that the edges may count them differently.
  bool counts_rows() const { return !columns.id || columns.table.row_numbers[*columns.id]; }
};

NodeTable read_node_table(NodeColumns columns, IdDictionary& ids, const LoadOptions& options);

/// Gives `graph` what the table has for its nodes. Dense features are read whenever they are
/// streamed.
void add_node_table(NodeTable read, const Numbering& numbering, const LoadOptions& options,
                    GraphSource& graph);

}  // namespace hindsight::table
