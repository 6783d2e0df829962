#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <hindsight/engine/loading/batch_source.h>

namespace hindsight {

/// Keeps on an accelerator the batches of clusters that come again, so that a later pass over them
/// cuts and uploads nothing. Thread-safe.
class ResidentBatches {
 public:
  explicit ResidentBatches(int64_t bytes) : room_(bytes) {}

  /// The batches of `pass`, if all of them are kept.
  std::optional<BatchRange> again(const ClusterPass& pass) const;
  /// Keeps a batch that is still as it was made. Once one outgrows the room, none is kept any more.
  void keep(const Batch& batch);

 private:
  struct Kept;

  mutable std::mutex mutex_;
  int64_t room_;
  std::map<ClusterBatches::Group, std::shared_ptr<const Kept>> kept_;
};

}  // namespace hindsight
