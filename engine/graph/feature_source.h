#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <hindsight/io/dataset.h>
#include <hindsight/io/storage.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

class ReadSchedule;

/// What layer 0 reads: a row per node, wherever it is kept.
class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  virtual int64_t width() const = 0;

  /// Gets the rows of the rising `ids` in two steps. This one may run on a loader's worker: it does
  /// the slow part, and must not call LibTorch. The function that it returns runs on the computing
  /// thread, at most once.
  virtual std::function<Rows()> fetch(Rows::Ids ids) const = 0;

  /// Whether its rows are dense, in RAM and constant, so that an accelerator may keep a copy.
  virtual bool in_memory() const { return false; }

  // For a source with a cache, as in RowStore.
  virtual void expect(const std::shared_ptr<const ReadSchedule>& /*halos*/) const {}
  virtual CacheCounts cache_counts() const { return {}; }
};

/// Features in RAM. Dense rows are read in place, and sparse ones stay sparse.
std::shared_ptr<const FeatureSource> ram_features(Features features, NodeId num_nodes);

}  // namespace hindsight
