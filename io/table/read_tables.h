#pragma once

#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/edge_list.h>
#include <hindsight/io/table/node_table.h>

namespace hindsight::table {

/// What a graph's tables hold, by the codes of their ids.
struct ReadTables {
  IdDictionary ids;
  std::optional<ListedFeatures> sparse;
  std::vector<NodeTable> tables;
  IdSet with_rows;
  std::string edge_name;
  ListedEdges edges{.edges = EdgeSpool(false, {})};

  std::string first_outside(const IdSet& some, const IdSet& others) const {
    return printable(ids.text(some.without(others).first()));
  }
};

/// Throws InputError if the names of the edges' ends leave it open whether they are one kind of
/// node, and the ids do not show that they are; or if one end has no node of the node tables.
void require_one_numbering(const Columns& table, const EdgeColumns& columns, const ReadTables& read,
                           const LoadOptions& options);

/// Holds the ids of the node tables against those of the edges, and returns them all. Throws
/// InputError where they probably do not name the nodes that were meant.
IdSet compare_ids(const ReadTables& read, const LoadOptions& options);

}  // namespace hindsight::table
