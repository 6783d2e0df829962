#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/source/feature_moments.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/storage.h>
#include <hindsight/io/table_options.h>

namespace hindsight {

/// How a stored dataset's clusters were made, so that a later request can be held against it.
struct CutRecord {
  std::string method;
  int64_t parts = 1;  ///< As asked for; there may be fewer clusters.
  uint64_t seed = 0;

  bool operator==(const CutRecord&) const = default;
};

/// What a stored dataset's manifest says.
struct DatasetFacts {
  NodeId nodes = 0;
  EdgeId edges = 0;  ///< An undirected one counts twice, a loop once.
  EdgeId loops = 0;
  NodeId isolated = 0;  ///< With no edge from another node.
  bool weighted = false;
  int64_t attribute_width = 0;  ///< The number of attributes of each edge.
  bool directed = false;
  bool symmetric = false;
  int64_t feature_width = 0;
  ColumnNames column_names;
  std::optional<int64_t> feature_entries;  ///< The number of non-zeros, if the features are sparse.
  int64_t id_feature_width = 0;
  RowType feature_type = RowType::kFp32;
  bool normalized = false;
  std::vector<double> feature_bases;  ///< As in a Dataset.
  CutRecord cut;
  /// A hash of the clusters, edges, features and id map, as 16 hexadecimal digits.
  std::string checksum;
};

struct StoredParts;

/// A folder in Hindsight's own format: a graph in cluster order. Every file is opened at the
/// start, so the folder may then be removed. Thread-safe, and processes may share one. Damage is
/// an InputError that names the file, whenever it is met.
class StoredDataset {
 public:
  static constexpr int kFormatVersion = 1;

  /// Whether `path` is meant to be one, even if it is damaged.
  static bool is_at(const std::filesystem::path& path);

  StoredDataset(const std::filesystem::path& folder, std::shared_ptr<Disk> disk);
  explicit StoredDataset(StoredParts parts);

  const DatasetFacts& facts() const;
  const Clusters& clusters() const;
  /// The seed of the splits, if they were drawn and not given.
  std::optional<uint64_t> split_seed() const;

  // Each of these reads its part into RAM, and takes little more than the result.
  std::vector<NodeId> user_ids() const;
  /// Indexed by user id. Null if the source had none.
  std::shared_ptr<const NodeNames> node_names() const;
  IdFeatures id_features() const;
  /// The rising user ids of the nodes that had no row of features.
  std::vector<NodeId> rowless() const;
  /// Empty if the import did not measure the features.
  std::vector<ColumnMoments> feature_moments() const;
  Labels labels() const;
  Splits splits() const;
  Graph graph() const;

  /// The edges, left on disk. It may outlive this object.
  std::shared_ptr<const Topology> topology() const;

  /// Dense features: a row after another, as encode_row writes them. Otherwise null.
  std::shared_ptr<BlockFile> dense_features() const;
  /// Sparse features: the rows of the rising `nodes`, with neighbouring reads merged.
  Features sparse_features(std::span<const NodeId> nodes) const;

  // Each of these reads its part in order, a piece at a time.
  void stream_edges(const TakeEdges& take) const;
  void stream_features(const TakeFeatures& take) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace hindsight
