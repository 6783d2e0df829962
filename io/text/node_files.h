#pragma once

#include <optional>
#include <string>
#include <vector>

#include <hindsight/io/text/node_table.h>
#include <hindsight/io/text/sparse_features.h>
#include <hindsight/io/text/text_graph.h>

namespace hindsight::text {

/// What a graph's files of features and labels hold.
struct NodeFiles {
  std::optional<ListedFeatures> sparse;
  std::vector<NodeTable> tables;
  IdSet nodes;
};

NodeFiles read_node_files(const GraphFiles& files, IdDictionary& ids, const LoadOptions& options);

/// Holds the ids of the node files against those of the edges, which `read.nodes` must include by
/// now. Gives notices of how they differ, and throws InputError if a file seems misread.
void compare_ids(const NodeFiles& read, const std::string& edge_file, const IdSet& in_edges,
                 const IdDictionary& ids, const LoadOptions& options);

}  // namespace hindsight::text
