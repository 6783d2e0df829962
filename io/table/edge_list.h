#pragma once

#include <optional>

#include <hindsight/io/stored/edge_spool.h>
#include <hindsight/io/table/columns.h>
#include <hindsight/io/table/id_dictionary.h>

namespace hindsight::table {

struct EdgeColumns {
  size_t source = 0;
  size_t target = 1;
  std::optional<size_t> weight;
  ColumnList attributes;

  ColumnList all() const;
};

/// The ids at either end of a table's edges.
struct EndIds {
  IdSet sources;
  IdSet targets;
  bool loops = false;  ///< Whether some row has one id at both.
};

/// A table's edges, between the codes of their ids.
struct ListedEdges {
  EdgeSpool edges;
  IdSet nodes;
  ColumnNames names;
  IdCode last_source = 0;
  EndIds ends;
};

/// Whether a row of words is the header of an edge list.
bool names_edge_columns(const Columns& row);

/// Says what it chose where there was a choice. Throws InputError where that is ambiguous.
EdgeColumns choose_edge_columns(const Columns& table, const LoadOptions& options);

/// Whether a cell is a usual name for a kind or a role of node, such as `user_id` or `payer`.
bool names_an_end(const std::string& cell);
bool names_a_person(const std::string& cell);
/// Throws InputError if the names of the two columns tell of two kinds of node.
void require_one_node_type(const Columns& table, size_t source, size_t target);
[[noreturn]] void refuse_two_node_types(std::string_view table, std::string_view evidence);

/// `known` holds the ids of the node tables, which help to tell a header from an edge.
ListedEdges read_edge_list(const Columns& table, const EdgeColumns& columns, const IdSet& known,
                           IdDictionary& ids, const LoadOptions& options);

bool is_matrix_market(const text::TextFile& file);
/// Entry (i, j) is an edge from i to j, and the ids are 1 to the number of rows.
ListedEdges read_matrix_market(const text::TextFile& file, const LoadOptions& options);

}  // namespace hindsight::table
