#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hindsight/engine/train_options.h>

namespace hindsight {

enum class Forecast : uint8_t {
  kWithoutWork,  ///< Writes nothing.
  kPrepared,     ///< First prepares the dataset, as the run would have to, and so is exact.
};

struct PlanItem {
  std::string name;
  int64_t device_bytes = 0;
  int64_t ram_bytes = 0;
  int64_t disk_bytes = 0;
};

/// What a run will need.
struct RunPlan {
  TrainOptions options;  ///< With every automatic choice filled in.
  int64_t memory = 0;    ///< The budget.
  /// Whether the graph has yet to be cut. The figures then assume that a quarter of its edges are.
  bool estimated = false;

  std::vector<PlanItem> training;  ///< All held at once.
  PlanItem preparation;            ///< Given back before training starts.
  PlanItem dataset;                ///< On disk throughout, whether or not it is there yet.
  PlanItem peak;
};

}  // namespace hindsight
