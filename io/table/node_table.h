#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/table/sparse_features.h>

namespace hindsight::table {

/// A node table, and what is to be taken from it.
struct NodeColumns {
  Columns table;
  std::optional<size_t> id;  ///< Without one, the rows are the nodes in their order.
  ColumnList labels;         ///< Several values are multi-label.
  ColumnList features;
  std::optional<size_t> sparse;  ///< Its lists number further features, which are 1.
  ColumnList id_features;
  std::optional<size_t> split;
  Row split_values;  ///< Those for training, validation and test, if the user named them.
  /// For training, validation and test, and those named `eval` and `holdout`.
  std::array<std::optional<size_t>, 5> masks;

  ColumnList splits() const;
  ColumnList inputs() const;
  ColumnList all() const;
};

/// Whether a row is the header of a node table.
bool names_node_columns(const Columns& row);

std::optional<size_t> usual_label_column(const Columns& table, const LoadOptions& options);
[[noreturn]] void refuse_two_label_sources(const Columns& table, size_t column,
                                           std::string_view labels);

/// Throws InputError if `table` has features of its own beside the file `features`.
void refuse_second_features(Columns table, bool holds_labels, std::string_view features,
                            LoadOptions options);

/// Shares the options out between the features' table and the labels' table, either of which may be
/// absent, and says what it chose. `labels_named` tells that the user said where the labels are,
/// and `text_ids` that the edges name their nodes by words. Throws InputError where the choice is
/// ambiguous.
std::vector<NodeColumns> choose_node_columns(std::optional<Columns> features,
                                             std::optional<Columns> labels, bool labels_named,
                                             bool text_ids, const LoadOptions& options);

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
