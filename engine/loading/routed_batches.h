#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>

#include <hindsight/engine/loading/batch_assembler.h>

namespace hindsight {

/// Tells the other ranks what each batch of a pass will read, kRoutedAhead batches early. Every
/// rank takes its batches together.
class RoutedBatches {
 public:
  /// Empty after the last batch.
  using Source = std::function<std::optional<HostBatch>()>;

  RoutedBatches(std::shared_ptr<const ClusteredGraph> graph, Source source)
      : graph_(std::move(graph)), source_(std::move(source)) {}

  std::optional<HostBatch> next();

 private:
  void announce(HostBatch& batch) const;

  std::shared_ptr<const ClusteredGraph> graph_;
  Source source_;
  std::deque<HostBatch> announced_;
};

}  // namespace hindsight
