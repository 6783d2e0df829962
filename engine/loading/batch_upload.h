#pragma once

#include <functional>
#include <memory>
#include <optional>

#include <hindsight/engine/loading/device_graph.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight {

/// Moves one pass of batches to an accelerator, each while the one before it computes.
class UploadsAhead {
 public:
  /// Empty after the last batch.
  using Source = std::function<std::optional<HostBatch>()>;

  UploadsAhead(std::shared_ptr<const DeviceGraph> graph, std::shared_ptr<Uploader> uploader,
               Source source)
      : graph_(std::move(graph)), uploader_(std::move(uploader)), source_(std::move(source)) {}

  /// The next batch, ready for the compute stream; null at the end.
  std::unique_ptr<Batch> take(RandomKey key);

 private:
  class Delivery;

  std::shared_ptr<Delivery> send_next() const;

  std::shared_ptr<const DeviceGraph> graph_;
  std::shared_ptr<Uploader> uploader_;
  Source source_;
  std::optional<std::shared_ptr<Delivery>> next_;
  EventPtr last_handover_;
};

}  // namespace hindsight
