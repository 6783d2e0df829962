#include <algorithm>
#include <numeric>

#include <hindsight/engine/loading/device_features.h>
#include <hindsight/kernels/device/move_rows.h>

namespace hindsight {
namespace {

// In rising order.
std::vector<NodeId> with_most_edges(const std::vector<uint32_t>& degrees, int64_t count) {
  std::vector<NodeId> nodes(degrees.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  if (count >= std::ssize(nodes)) return nodes;
  std::ranges::nth_element(nodes, nodes.begin() + count, std::greater(),
                           [&](NodeId node) { return std::pair(degrees[node], node); });
  nodes.resize(count);
  std::ranges::sort(nodes);
  return nodes;
}

Rows::Ids as_ids(std::vector<NodeId> ids) {
  return std::make_shared<const std::vector<NodeId>>(std::move(ids));
}

}  // namespace

DeviceFeatures::DeviceFeatures(std::shared_ptr<const FeatureSource> source,
                               const std::vector<uint32_t>& degrees, int64_t rows,
                               const std::shared_ptr<Uploader>& uploader)
    : source_(std::move(source)) {
  const std::vector<NodeId> hot = with_most_edges(degrees, rows);
  const auto count = static_cast<NodeId>(hot.size());
  kept_ = device::uploaded_in_pieces(uploader, count, count, source_->width(), [&](NodeRange some) {
    return source_->fetch(as_ids({hot.begin() + some.begin, hot.begin() + some.end}))();
  });
  if (hot.size() == degrees.size()) return;
  slots_.assign(degrees.size(), kCold);
  for (NodeId slot = 0; slot < count; ++slot) slots_[hot[slot]] = slot;
}

DeviceFeatures::Parcel DeviceFeatures::send(const std::vector<NodeId>& ids,
                                            device::Shipment& shipment) const {
  std::vector<NodeId> slots(ids.size());
  std::vector<NodeId> cold_places;
  std::vector<NodeId> cold_ids;
  for (NodeId place = 0; place < std::ssize(ids); ++place) {
    slots[place] = std::max(slots_[ids[place]], 0);
    if (slots_[ids[place]] != kCold) continue;
    cold_places.push_back(place);
    cold_ids.push_back(ids[place]);
  }
  return {.slots = device::tensor_of(as_ids(std::move(slots))),
          .cold_places = device::tensor_of(as_ids(std::move(cold_places))),
          .cold = shipment.add_rows(source_->fetch(as_ids(std::move(cold_ids)))()).tensor()};
}

at::Tensor DeviceFeatures::unpack(const Parcel& parcel) const {
  at::Tensor rows = device::gathered(kept_, parcel.slots);
  device::move_rows(parcel.cold, {}, rows, parcel.cold_places);
  return rows;
}

}  // namespace hindsight
