#pragma once

#include <string>

#include <hindsight/io/load.h>
#include <hindsight/io/text/edge_spool.h>
#include <hindsight/io/text/id_dictionary.h>
#include <hindsight/io/text/text_file.h>

namespace hindsight::text {

/// A file's edges, between the codes of their ids.
struct ListedEdges {
  EdgeSpool edges;
  IdSet nodes;
  ColumnNames names;
};

/// `known` holds the ids of the node tables, which help to tell a header from an edge.
ListedEdges read_edge_list(const TextFile& file, const IdSet& known, IdDictionary& ids,
                           const LoadOptions& options);

bool is_matrix_market(const TextFile& file);
/// Entry (i, j) is an edge from i to j, and the ids are 1 to the number of rows.
ListedEdges read_matrix_market(const TextFile& file, const LoadOptions& options);

}  // namespace hindsight::text
