#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/loading/routed_batches.h>
#include <hindsight/engine/ranks/exchange_needs.h>

namespace hindsight {

std::optional<HostBatch> RoutedBatches::next() {
  while (std::ssize(announced_) <= kRoutedAhead) {
    std::optional<HostBatch> batch = source_();
    if (!batch) break;
    announce(announced_.emplace_back(*std::move(batch)));
  }
  if (announced_.empty()) return std::nullopt;
  HostBatch batch = std::move(announced_.front());
  announced_.pop_front();
  if (!announced_.empty()) batch.transit.ahead.route = announced_.front().transit.route;
  return batch;
}

// The assembler has left out the features that may be on another rank.
void RoutedBatches::announce(HostBatch& batch) const {
  RemoteFeatures* features = wiring_of(*graph_).remote_features.get();
  if (batch.is_sample) {
    if (!batch.own_features) batch.own_features = features->request(batch.rising);
    return;
  }
  const std::shared_ptr<const BatchNodes>& nodes = batch.structure.nodes;
  batch.transit.route = wiring_of(*graph_).division->route(nodes->halo);
  if (batch.halo_features) return;
  if (batch.transit.ahead.halos) features->expect(*batch.transit.ahead.halos);
  batch.halo_features = features->request({nodes, &nodes->halo});
}

}  // namespace hindsight
