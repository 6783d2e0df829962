#pragma once

#include <vector>

#include <hindsight/report/chart.h>
#include <hindsight/sweep/results.h>

namespace hindsight {

/// Scores, loss, time and history error, each a mean over the seeds that reached that epoch.
std::vector<Chart> learning_charts(const SettingResult& setting);

/// Every setting's validation score against its time, and against its memory.
std::vector<Chart> cost_charts(const SweepResults& results);

}  // namespace hindsight
