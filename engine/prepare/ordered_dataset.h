#pragma once

#include <memory>
#include <string>
#include <vector>

#include <hindsight/engine/plan/cuts.h>
#include <hindsight/history/stores.h>

namespace hindsight {

inline bool takes_spare_rows(const GraphSource& source, RowType stored_as) {
  return source.spare_rows && stored_as == RowType::kFp32;
}

/// A graph's edges and features in cluster order, in RAM or on disk. Either way they are the same,
/// bit for bit, and have the same checksum.
class OrderedDataset {
 public:
  explicit OrderedDataset(std::shared_ptr<const StoredDataset> stored);
  /// Reads the edges of `source` into RAM, and cuts them. Nothing is written but the partition's
  /// entry in the cache. Ranks call it together.
  OrderedDataset(const GraphSource& source, const Cut& cut, const TrainOptions& options);

  /// Brings the features of one that is in RAM, each straight to its place. That is a step of its
  /// own, since the cut may show that they do not fit. Ranks call it together.
  void read_features(const GraphSource& source, const TrainOptions& options);

  const StoredDataset* stored() const { return stored_.get(); }  ///< Null in RAM.
  const Clusters& clusters() const { return clusters_; }
  /// The source's number for each node.
  std::vector<NodeId> order() const { return stored_ ? stored_->user_ids() : order_; }
  EdgeId num_edges() const { return stored_ ? stored_->facts().edges : edges_->num_edges(); }
  /// Where they are, or else in RAM.
  std::shared_ptr<const Topology> edges() const { return stored_ ? stored_->topology() : edges_; }
  std::shared_ptr<const Graph> edges_in_ram() const;

  // These need the features.
  const std::string& checksum() const { return stored_ ? stored_->facts().checksum : checksum_; }
  /// Empty if the columns were not measured.
  std::vector<ColumnMoments> feature_moments() const {
    return stored_ ? stored_->feature_moments() : moments_;
  }
  std::shared_ptr<RowStore> dense_rows(const CacheOptions& cache = {}) const;
  /// Reads the sparse rows of any rising nodes. It may outlive this object.
  FeatureLookup sparse_rows() const;

 private:
  std::shared_ptr<const StoredDataset> stored_;
  Clusters clusters_;
  // The rest is for RAM.
  std::vector<NodeId> order_;
  std::shared_ptr<const Graph> edges_;
  std::shared_ptr<RowStore> dense_;
  std::shared_ptr<const Features> sparse_;
  std::vector<ColumnMoments> moments_;
  std::string checksum_;
};

}  // namespace hindsight
