#pragma once

#include <deque>
#include <memory>

#include <hindsight/engine/loading/batch_source.h>
#include <hindsight/engine/loading/device_graph.h>
#include <hindsight/kernels/device/sampling.h>

namespace hindsight {

/// Draws the samples of one pass on the accelerator. It draws many at once, so that few steps wait
/// to learn their sizes.
class DeviceSampler : public std::enable_shared_from_this<DeviceSampler> {
 public:
  /// Whether the device has all that a sample reads, so that the host need never know its nodes.
  static bool can_draw(const DeviceGraph& graph, const SamplePass& pass);

  DeviceSampler(std::shared_ptr<const DeviceGraph> graph, SamplePass pass,
                std::shared_ptr<Uploader> uploader);

  /// Empty after the last. They must land in the same order.
  std::optional<HostBatch> next_batch();

 private:
  class Pending;

  std::vector<NodeId> rising_seeds(int64_t index) const;
  LandedEdges next_edges();
  void draw_more();

  std::shared_ptr<const DeviceGraph> graph_;
  SamplePass pass_;
  std::shared_ptr<Uploader> uploader_;
  device::SampleRequest request_;
  int64_t at_once_;
  int64_t sent_ = 0;
  std::deque<device::SampleArrays> drawn_;
};

}  // namespace hindsight
