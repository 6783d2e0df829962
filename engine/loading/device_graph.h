#pragma once

#include <memory>
#include <optional>

#include <hindsight/engine/loading/batch_assembler.h>
#include <hindsight/engine/loading/device_features.h>
#include <hindsight/engine/loading/outbound_edges.h>
#include <hindsight/kernels/device/cutting.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight {

/// What an accelerator holds of a graph, and what it must therefore be sent for each batch. It cuts
/// the batch itself either way. The functions that give OutboundEdges may run on any worker.
class DeviceGraph : public std::enable_shared_from_this<DeviceGraph> {
 public:
  /// It holds nothing, so that each batch brings its own edges and features.
  DeviceGraph(std::shared_ptr<const BatchAssembler> assembler, GpuAggregation aggregation);

  /// Uploads the edges, and the features if they are a dense matrix in RAM. It does nothing if the
  /// edges are not all in RAM, or if that would take over half the device's free memory.
  void settle(const std::shared_ptr<Uploader>& uploader);
  /// Uploads only the features of the `rows` nodes with most edges, if they are such a matrix.
  void keep_features(const std::shared_ptr<Uploader>& uploader, int64_t rows);

  /// Null unless they are on the device.
  const device::GraphArrays* edges() const { return edges_ ? &*edges_ : nullptr; }
  const DeviceFeatures* features() const { return features_.get(); }

  const BatchAssembler& assembler() const { return *assembler_; }
  SubgraphTraits traits_of(const NeighborSampler& sampler) const;

  std::shared_ptr<OutboundEdges> of_nodes(const BatchNodes& nodes) const;
  /// For the one Subgraph of a batch that the host has cut itself.
  std::shared_ptr<OutboundEdges> of_structure(const BatchStructure& structure) const;
  std::shared_ptr<OutboundEdges> of_sample(Sample sample, const NeighborSampler& sampler) const;

 private:
  std::shared_ptr<const BatchAssembler> assembler_;
  SubgraphTraits traits_;
  std::optional<device::GraphArrays> edges_;
  std::shared_ptr<const DeviceFeatures> features_;
};

}  // namespace hindsight
