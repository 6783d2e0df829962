#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include <hindsight/history/row_store.h>
#include <hindsight/io/dataset.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

/// What layer 0 reads: a row per node, wherever it is kept.
class FeatureSource {
 public:
  virtual ~FeatureSource() = default;

  virtual int64_t width() const = 0;

  /// Gets the rows of the rising `ids` in two steps. This one may run on a loader's worker: it does
  /// the slow part, and must not call LibTorch. The function that it returns runs on the computing
  /// thread, at most once.
  virtual std::function<Rows()> fetch(Rows::Ids ids) const = 0;

  // Internal.

  // For a source with a cache, as in RowStore.
  virtual void expect(const std::shared_ptr<const ReadSchedule>& /*halos*/) const {}
  virtual CacheCounts cache_counts() const { return {}; }
};

/// Features in RAM. Dense rows are read in place, and sparse ones stay sparse.
std::shared_ptr<const FeatureSource> ram_features(Features features, NodeId num_nodes);

/// Internal. The rows of a store that may be gathered from on several threads. `scattered`, if
/// given, has the same rows, and serves all requests but those for one run of nodes.
std::shared_ptr<const FeatureSource> store_features(
    const std::shared_ptr<RowStore>& rows, const std::shared_ptr<RowStore>& scattered = {});

/// Gives the sparse rows of the rising `nodes`, on any thread.
using SparseRowReader = std::function<Features(std::span<const NodeId> nodes)>;
std::shared_ptr<const FeatureSource> sparse_features(int64_t width, SparseRowReader read);

}  // namespace hindsight
