#pragma once

#include <string>

#include <hindsight/cli/console.h>
#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/run_plan.h>
#include <hindsight/engine/train_result.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

/// One result of `train` or `plan`, as JSON and as text.
struct ReportLine {
  Json json;
  std::string text;
};

/// What a run is about to do, and where it keeps its data.
std::string start_notice(const Recipe& recipe, const std::string& trained_on,
                         const PartitionStats& partition, int64_t history_bytes);

ReportLine epoch_line(const EpochReport& report, const TrainOptions& options);

/// The last line of a run. With `options.profile` it measures the machine's peak, and adds where
/// the median epoch's time went. Ranks call it together.
ReportLine summary_line(const TrainResult& result, const TrainOptions& options,
                        const PartitionStats& partition,
                        const std::vector<std::optional<double>>& lipschitz);

/// The result of `plan`.
ReportLine plan_line(const RunPlan& plan);

}  // namespace hindsight
