#pragma once

#include <hindsight/engine/prepare/prepared_run.h>

namespace hindsight {

/// What one process has cached, read, written and exchanged so far.
struct RunCounters {
  CacheCounts cache;
  CacheCounts remote_cache;
  DiskTraffic disk;
  RankTraffic traffic;

  static RunCounters of(const ScalableGNN& model, const PreparedRun& run);
  /// Puts what all `ranks` have added since `before` in `report`. They call it together.
  void report_since(const RunCounters& before, const Ranks& ranks, EpochReport& report) const;
};

}  // namespace hindsight
