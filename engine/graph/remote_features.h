#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include <hindsight/engine/graph/feature_source.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/history/stores.h>
#include <hindsight/io/rows/row_cache.h>
#include <hindsight/runtime/worker.h>

namespace hindsight {

/// `own`, which has a row for each of this rank's nodes, under the graph's numbers for them.
std::shared_ptr<const FeatureSource> features_by_place(std::shared_ptr<const FeatureSource> own,
                                                       std::shared_ptr<const Shard> nodes);

/// The features of any nodes, of which each rank holds its own. Dense rows of other ranks come
/// through a cache. Every rank makes the same calls in the same order, from its computing thread.
class RemoteFeatures {
 public:
  struct Options {
    bool sparse = false;
    RowType type = RowType::kFp32;  ///< That holds the rows exactly.
    bool on_disk = false;           ///< A worker then reads them.
    CacheOptions cache;
  };
  RemoteFeatures(std::shared_ptr<const FeatureSource> own, std::shared_ptr<const Shard> nodes,
                 const Options& options);
  ~RemoteFeatures();

  /// Announces the requests of a pass.
  void expect(const ReadSchedule& requests);
  /// Asks for the rising `ids`, and starts to read what others ask for. Those rows leave with the
  /// next request. The result waits for this one's, and is called at most once.
  std::function<Rows()> request(const Rows::Ids& ids);

  CacheCounts cache_counts() const { return cache_ ? cache_->counts() : CacheCounts(); }

 private:
  struct Request;

  std::vector<bool> consult_cache(std::span<const NodeId> ids, Request& request);
  std::function<Rows()> start_reading(const std::shared_ptr<const Route>& route);
  void finish(Request& request) const;

  std::shared_ptr<const FeatureSource> own_;
  std::shared_ptr<const Shard> nodes_;
  Options options_;
  std::optional<RowCache> cache_;
  std::deque<std::shared_ptr<Request>> unfinished_;
  std::optional<Worker> reader_;
};

}  // namespace hindsight
