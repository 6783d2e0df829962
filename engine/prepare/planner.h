#pragma once

#include <optional>

#include <hindsight/engine/plan/placement_search.h>
#include <hindsight/engine/prepare/placed_graph.h>
#include <hindsight/engine/prepare/preparation.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

/// Whether predictions depend on the cut, as they do not where inference is exact.
bool batches_show(const Workload& work, const TrainOptions& options);

/// Takes a source as far as a dataset and a placement that fit the resources. It chooses twice:
/// from estimates before any work, and again once the graph is cut.
///
/// Which cut is chosen depends on the budget, so a refusal cannot foresee the next run's. Its
/// figure is that of the last resort, which every run turns to if its own cut does not fit: the
/// most parts and the most frugal partitioner that the options allow.
class Planner {
 public:
  /// Reads no edge that it need not. `work.scored` is filled in here. `cut` is for a graph that is
  /// only scored. `source` and `resources` must outlive the planner.
  Planner(const GraphSource& source, Workload work, TrainOptions options,
          const Resources& resources, const std::optional<Cut>& cut = {});
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// Keeps no dataset.
  RunPlan forecast(Forecast kind);
  /// Prepares the dataset if need be, and places it. Throws TooSmall.
  PlacedGraph place();
  /// What the latest choices come to.
  RunPlan plan() const;

 private:
  // How a graph is cut that no stored dataset has cut yet.
  enum class Cutting : uint8_t { kNever, kEdgesAlone, kForRun };

  // Cuts the graph so that the run fits, or throws TooSmall. With kNever it may go by estimates,
  // and then gives nothing.
  std::optional<PlacedGraph> fit(Cutting cutting);
  std::optional<PlacedGraph> survey_if_wanted(Cutting cutting);
  bool prepared() const { return !options_.ranks.together().any(!preparation_.done()); }
  bool can_survey_now() const;
  // Returns the memory that preparing and then running are expected to take.
  int64_t estimate();
  PlacedGraph survey(OrderedDataset dataset);
  void settle(PlacedGraph& placed);
  // Returns whether the options leave room for a cut other than the present one.
  bool turn_to_last_resort();
  void require_memory_for_cut(bool may_cut);
  int64_t chosen_bytes() const;
  Preparation::Needs preparation_needs(bool in_ram) const;
  void require_memory(int64_t bytes, int64_t likely = INT64_MAX) const;
  void require_disk_to_prepare() const;
  void count_preparation();

  const GraphSource* source_;
  const Resources* resources_;
  bool parts_open_;
  bool partitioner_open_;
  Workload work_;
  TrainOptions options_;
  Preparation preparation_;
  Preparation::Needs preparing_;
  bool in_ram_ = false;  // Whether `preparing_` is for a dataset that never reaches the disk.
  Choice choice_;
  std::optional<CutSizes> measured_;  // If the choice rests on the real cut.
};

/// Places a graph that is only scored, beside a training graph with this `placement`. One that is
/// `held` in RAM already is prepared there, whatever the budget.
PlacedGraph place_beside(const GraphSource& other, const Cut& cut, Placement placement, bool held,
                         const TrainOptions& options, const Resources& resources);

}  // namespace hindsight
