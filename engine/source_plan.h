#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/disk_stores.h>
#include <hindsight/engine/planner.h>
#include <hindsight/engine/preparation.h>
#include <hindsight/engine/ranks/graph_division.h>
#include <hindsight/partition/stats.h>

namespace hindsight {

/// Turns nodes in the user's numbering into rising ones in that of a dataset with `user_ids`.
void renumber_split(std::vector<NodeId>& split, const std::vector<NodeId>& user_ids);

/// The sizes of a source, with its edges as they are listed.
GraphSize size_of(const GraphSource& source, const TrainOptions& options);

/// A stored dataset, and how it is to be batched and kept.
struct PlacedDataset {
  std::shared_ptr<const StoredDataset> stored;
  std::shared_ptr<const Topology> topology;
  BatchPlan plan;
  PartitionStats stats;
  Placement placement;
  std::shared_ptr<const DiskStores> stores;   ///< Null unless rows are on disk.
  std::optional<CacheOptions> sampled_cache;  ///< For sampled or fetched features.
  std::optional<GraphDivision> division;      ///< Among ranks; `topology` then has only own edges.

  const Shard* shard() const { return division ? division->nodes.get() : nullptr; }
};

/// Takes a source as far as a stored dataset and a placement that fit the resources. It plans
/// twice: from estimates before any work, and again once the graph is cut.
class SourcePlan {
 public:
  /// Reads no edge that it need not. `work.graph` and `work.scored` are filled in here. `cut` is
  /// for a graph that is only scored. `source` and `resources` must outlive the plan.
  SourcePlan(const GraphSource& source, Workload work, TrainOptions options,
             const Resources& resources, const std::optional<Cut>& cut = {});
  SourcePlan(const SourcePlan&) = delete;
  SourcePlan& operator=(const SourcePlan&) = delete;

  /// Keeps no dataset.
  RunPlan forecast(Forecast kind);

  /// Prepares the dataset if need be, and places it. Throws TooSmall.
  PlacedDataset place();
  /// The same for one of the source's separate graphs, to be scored beside `trained`.
  PlacedDataset place_beside(const GraphSource& other, const PlacedDataset& trained) const;

  /// With the latest choices filled in.
  TrainOptions options() const { return with_choice(options_, choice_); }

 private:
  Preparation::Needs estimate();
  PlacedDataset measure(const std::shared_ptr<const StoredDataset>& stored);
  PlacedDataset surveyed(const std::shared_ptr<const StoredDataset>& stored,
                         bool topology_on_disk) const;
  SampleSizes sample_sizes(const PlacedDataset& placed, std::vector<NodeId> training) const;
  std::shared_ptr<const StoredDataset> cut_edges_alone() const;
  void require_room(const Preparation::Needs& preparing) const;

  const GraphSource* source_;
  const Resources* resources_;
  Workload work_;
  TrainOptions options_;
  Preparation preparation_;
  Choice choice_;
  bool measured_ = false;  // Whether the choice rests on the real cut.
};

}  // namespace hindsight
