#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hindsight {

/// The names of a graph's input columns, where a table's header gave them. Each list is under the
/// recipe key that chooses it, such as "feature-columns". A list `v` gives `v[0]`, `v[1]` and so
/// on.
using ColumnNames = std::map<std::string, std::vector<std::string>>;

/// How to read a graph from tables; see docs/text-files.md. Whatever is left empty is told from
/// the content. A column is given by its name, in any letter case, or by its number from 1.
struct TableOptions {
  /// Each takes the place of the file that a folder would supply.
  std::string edges;
  std::string features;  ///< A node table, or sparse features.
  std::string labels;    ///< A node table.

  std::string id_column;     ///< Or `none`: the rows are the nodes 0, 1, 2 and so on.
  std::string label_column;  ///< Or for multi-label columns of 0 and 1, `a,b,c` or `first:last`.
  std::vector<std::string> feature_columns;  ///< Each is a column or a range `first:last`.
  std::vector<std::string> id_features;      ///< Likewise, of integers for a learned table.
  /// The width of sparse features; 0 for what their highest column calls for.
  int64_t feature_width = 0;
  std::string split_column;

  std::string source_column;
  std::string target_column;
  std::string weight_column;                   ///< Or `none`.
  std::vector<std::string> attribute_columns;  ///< Of the edges; columns or ranges.

  /// Whether the edge list and the node tables begin with a row of names.
  std::optional<bool> edge_header;
  std::optional<bool> node_header;
  std::string separator;         ///< `comma`, `semicolon`, `tab`, `space` or one character.
  std::string decimal;           ///< `point` or `comma`.
  bool feature_triples = false;  ///< The features' rows are `node,feature,value`.
  /// A column whose lists hold the numbers of the features that are 1, even if they are of one
  /// length.
  std::string sparse_column;
  /// Whether the edge list's first row counts its nodes and edges, and is no edge.
  std::optional<bool> count_line;
  /// The id of the first row of a node table that has no ids: 0 or 1.
  std::optional<int64_t> first_id;
  /// Both ends of the edges are one kind of node, whatever the file calls them.
  bool one_node_type = false;
  /// Every id is a node as it is spelt, even if it looks like another, or like no id.
  bool exact_ids = false;
  /// Whether lines that begin with `#` or `%` are comments.
  std::optional<bool> comment_lines;
  std::string encoding;  ///< Of all text files, as iconv names it; by default UTF-8.

  /// The columns that a model was trained on. Where the header has them, they stand in for a choice
  /// that is left empty.
  ColumnNames trained_columns;
  bool follows_training = false;  ///< Whether the graph is one to score or predict on.

  bool names_files() const { return !edges.empty() || !features.empty() || !labels.empty(); }
  bool names_columns() const {
    return !(id_column + label_column + split_column + source_column + target_column +
             weight_column)
                .empty() ||
           !feature_columns.empty() || !id_features.empty() || !attribute_columns.empty();
  }
};

}  // namespace hindsight
