#pragma once

#include <optional>

#include <hindsight/io/source/source.h>
#include <hindsight/io/table/columns.h>

namespace hindsight::table {

/// The edges are a table or a Matrix Market file, and any features a table or JSON.
struct GraphTables {
  std::optional<Columns> edges;
  text::TextFile matrix;
  std::optional<Columns> features;
  text::TextFile json;
  std::optional<Columns> labels;
  bool labels_named = false;  ///< Whether the user said which table holds the labels.
};

/// Its nodes are all the ids of all the tables. Its stamp covers their numbering, and its origin is
/// left to the caller.
Source read_table_graph(const GraphTables& tables, const LoadOptions& options);

}  // namespace hindsight::table
