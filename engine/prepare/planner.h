#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/engine/plan/placement_search.h>
#include <hindsight/engine/prepare/preparation.h>
#include <hindsight/engine/ranks/graph_division.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

/// Turns nodes in the user's numbering into rising ones in that of a dataset with `user_ids`.
void renumber_split(std::vector<NodeId>& split, const std::vector<NodeId>& user_ids);

/// The sizes of a source, with its edges as they are listed.
Schema size_of(const GraphSource& source, const TrainOptions& options);

/// A stored dataset, and how it is to be batched and kept.
struct PlacedDataset {
  std::shared_ptr<const StoredDataset> stored;
  std::shared_ptr<const Topology> topology;
  ClusterBatches plan;
  PartitionStats stats;
  Placement placement;
  std::shared_ptr<const DiskStores> stores;   ///< Null unless rows are on disk.
  std::optional<CacheOptions> sampled_cache;  ///< For sampled or fetched features.
  std::optional<GraphDivision> division;      ///< Among ranks; `topology` then has only own edges.

  const Shard* shard() const { return division ? division->nodes.get() : nullptr; }
};

/// Takes a source as far as a stored dataset and a placement that fit the resources. It plans
/// twice: from estimates before any work, and again once the graph is cut.
///
/// Which cut is chosen depends on the budget, so a refusal cannot foresee the next run's. Its
/// figure is that of the last resort, which every run turns to if its own cut does not fit: the
/// most parts and the most frugal partitioner that the options allow.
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
  // What the cut of a dataset showed.
  struct Survey {
    PlacedDataset placed;
    CutSizes cut;
    bool edges_on_disk = false;
  };
  using OpenCut = std::function<std::shared_ptr<const StoredDataset>()>;

  // Cuts the graph so that the run fits, or throws TooSmall. Without `open` it goes by estimates,
  // and gives nothing.
  std::optional<Survey> fit(const OpenCut& open);
  bool prepared() const { return !options_.ranks.any(!preparation_.done()); }
  bool can_survey_now() const;
  // Returns the memory that preparing and then running are expected to take.
  int64_t estimate();
  Survey survey(const std::shared_ptr<const StoredDataset>& stored);
  PlacedDataset placed_as_chosen(Survey found);
  // Returns whether the options leave room for a cut other than the present one.
  bool turn_to_last_resort();
  void require_memory_for_cut(bool may_cut);
  PlacedDataset surveyed(const std::shared_ptr<const StoredDataset>& stored,
                         bool topology_on_disk) const;
  SampleSizes sample_sizes(const PlacedDataset& placed, std::vector<NodeId> training) const;
  int64_t chosen_bytes() const;
  void require_memory(int64_t bytes, int64_t likely = INT64_MAX) const;
  void require_disk_to_prepare() const;

  const GraphSource* source_;
  const GraphSource* val_source_;
  const Resources* resources_;
  bool parts_open_;
  bool partitioner_open_;
  Workload work_;
  TrainOptions options_;
  Preparation preparation_;
  Preparation::Needs preparing_;
  Choice choice_;
  bool measured_ = false;  // Whether the choice rests on the real cut.
};

}  // namespace hindsight
