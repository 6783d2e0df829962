#pragma once

#include <hindsight/cli/train_report.h>
#include <hindsight/engine/run_plan.h>

namespace hindsight {

/// The result of `plan`.
ReportLine plan_line(const RunPlan& plan);

}  // namespace hindsight
