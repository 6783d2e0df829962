#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <hindsight/core/graph.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/load.h>
#include <hindsight/io/table_options.h>

namespace hindsight {

/// Hands every node's features to its argument, some rows at a time and in any order.
using FeatureStream = std::function<void(
    const std::function<void(std::span<const NodeId> nodes, const Features& rows)>&)>;

/// Gives the dense features of distinct `nodes`, in their order. Several threads may call it at
/// once.
using FeatureLookup = std::function<Features(std::span<const NodeId> nodes)>;

/// A graph of any size, in the user's numbering. Its ids, labels and splits are in RAM, settled as
/// load_dataset settles them; its edges and features are read only when they are streamed.
struct GraphSource {
  std::string name;  ///< For messages: the path or name that the user gave.
  NodeId num_nodes = 0;
  int64_t unknown_nodes = 0;  ///< Nodes that edges name, but that no node table has.

  EdgeStream edges;  ///< As they are listed.
  EdgeId listed_edges = 0;
  bool weighted = false;
  int64_t attribute_width = 0;  ///< The number of attributes of each edge.
  bool directed = false;        ///< Otherwise an import makes the edges undirected.
  bool symmetric = false;       ///< Whether each listed edge is known to have its reverse.

  FeatureStream features;
  int64_t feature_width = 0;
  ColumnNames column_names;
  /// The number of non-zeros, if the features are known to be sparse.
  std::optional<int64_t> feature_entries;
  bool normalized = false;  ///< Whether each streamed row is scaled to sum 1.
  /// If set, the features stay where they are: `features` is not read, and each batch fetches its
  /// rows through the row cache.
  FeatureLookup feature_lookup;
  /// If set, `features` streams these dense rows, and a run may take them instead of a copy.
  std::shared_ptr<std::vector<float>> spare_rows;

  IdFeatures id_features;
  Labels labels;
  Splits splits;
  std::optional<uint64_t> split_seed;  ///< Set if the splits were drawn, not given.
  std::shared_ptr<const GraphSource> val_data;
  std::shared_ptr<const GraphSource> test_data;

  /// The ids in the user's files. Null if they are the nodes' numbers.
  std::shared_ptr<const NodeNames> node_names;

  /// As in a Dataset: what was taken off each feature column, and the nodes without a row.
  std::vector<double> feature_bases;
  std::vector<NodeId> rowless;
  /// Empty unless the source is a renumbered Dataset. `node_names` then go by these numbers.
  std::vector<NodeId> user_ids;

  /// Together these name a prepared copy in the cache. `origin` says where the edges and features
  /// come from and how they are read, and `stamp` changes whenever they may have changed. Without
  /// an origin, no copy is kept.
  std::string origin;
  std::string stamp;
  /// The folder, if the source is a stored dataset that streams exactly what it holds.
  std::filesystem::path stored;
  /// RAM held by `node_names`, and by the streams of a format that cannot be read in pieces.
  int64_t held_bytes = 0;
  /// RAM that a pass over the features takes beyond that, such as a page of each Parquet column.
  int64_t pass_bytes = 0;

  int64_t imported_feature_width() const { return feature_lookup ? 0 : feature_width; }
};

/// As load_dataset, for anything that it reads. Throws InputError.
GraphSource open_source(const std::string& source, const LoadOptions& options = {});

/// Streams a dataset that is in RAM, with its edges, features and numbering as they are. A source
/// `for_one_run` gives its features away, and cannot be read after that.
GraphSource as_source(Dataset data, bool for_one_run = false);

}  // namespace hindsight
