#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hindsight/engine/train_options.h>

namespace hindsight {

/// How a plan learns the halos of a graph that is not prepared yet.
enum class Forecast : uint8_t {
  kMeasured,   ///< It cuts the graph, in scratch files and within the budget.
  kEstimated,  ///< It assumes that a quarter of the edges are cut.
};

struct PlanItem {
  std::string name;  ///< Also its key in JSON, so it stays from release to release.
  int64_t device_bytes = 0;
  int64_t ram_bytes = 0;
  int64_t disk_bytes = 0;
};

/// What a run will do and need. It is made once, before the first step, and nothing changes it.
struct RunPlan {
  TrainOptions options;  ///< With every automatic choice filled in.
  int64_t memory = 0;    ///< The budget.
  /// Whether the figures rest on the assumption of Forecast::kEstimated.
  bool estimated = false;
  /// If a run would be refused for too little memory or disk, its message. The figures are then
  /// those of the smallest run.
  std::string refusal;

  std::vector<PlanItem> training;  ///< All held at once.
  PlanItem preparation;            ///< Given back before training starts.
  PlanItem dataset;                ///< On disk throughout, whether or not it is there yet.
  PlanItem peak;
};

}  // namespace hindsight
