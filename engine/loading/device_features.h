#pragma once

#include <memory>
#include <vector>

#include <hindsight/engine/graph/feature_source.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {

/// The rows of features that an accelerator keeps: all, or those of the nodes with most edges,
/// which batches read most often.
class DeviceFeatures {
 public:
  /// Some rows on their way. Those that the device does not keep travel.
  struct Parcel {
    at::Tensor slots;        ///< int32: for each row, where it is kept; anywhere, if it is not.
    at::Tensor cold_places;  ///< int32: the rows that are not.
    at::Tensor cold;
  };

  /// Uploads so many `rows` of a `source` that is in memory.
  DeviceFeatures(std::shared_ptr<const FeatureSource> source, const std::vector<uint32_t>& degrees,
                 int64_t rows, const std::shared_ptr<Uploader>& uploader);

  /// A row for each node, in order; undefined if only some are kept.
  at::Tensor all() const { return slots_.empty() ? kept_ : at::Tensor(); }

  /// Starts sending the rising `ids`, unless `all` are kept. The caller ships the parcel's slots
  /// and places with its other arrays.
  Parcel send(const std::vector<NodeId>& ids, device::Shipment& shipment) const;
  at::Tensor unpack(const Parcel& parcel) const;

 private:
  static constexpr NodeId kCold = -1;

  std::shared_ptr<const FeatureSource> source_;
  std::vector<NodeId> slots_;
  at::Tensor kept_;
};

}  // namespace hindsight
