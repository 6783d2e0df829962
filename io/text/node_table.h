#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/text/label_reader.h>
#include <hindsight/io/text/node_columns.h>
#include <hindsight/io/text/numbering.h>

namespace hindsight::text {

enum class SplitName : uint8_t { kNone, kTrain, kVal, kTest };

/// All of a node table but its features, by row.
struct NodeTable {
  NodeColumns columns;
  std::vector<IdCode> rows;
  IdSet nodes;
  IdFeatures id_features;
  Labels labels;
  std::vector<SplitName> splits;
};

NodeTable read_node_table(NodeColumns columns, IdDictionary& ids, const LoadOptions& options);

/// Gives `graph` what the table has for its nodes. The features are parsed whenever they are
/// streamed, and nodes without a row get zeros.
void add_node_table(NodeTable table, const Numbering& numbering, GraphSource& graph);

}  // namespace hindsight::text
