#include <utility>

#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {

// One batch on its way. All but its features travel as one array.
class UploadsAhead::Delivery {
 public:
  Delivery(HostBatch host, const DeviceGraph& graph, std::shared_ptr<Uploader> uploader)
      : host_(std::move(host)),
        shipment_(std::move(uploader)),
        targets_(graph.assembler().targets(host_)),
        kept_(host_.with_features ? graph.features() : nullptr) {
    std::vector<at::Tensor*> arrays = host_.structure.outbound->tensors();
    if (!kept_) {
      send_features();
    } else if (features_ = kept_->all(); !features_.defined()) {
      send_cold_features();
    }
    for (DeviceFeatures::Parcel& parcel : parcels_)
      arrays.insert(arrays.end(), {&parcel.slots, &parcel.cold_places});
    arrays.insert(arrays.end(), {&targets_.rows, &targets_.labels, &places_});
    shipment_.add_all(arrays);
  }

  std::unique_ptr<Batch> land(const BatchAssembler& assembler, RandomKey key) {
    shipment_.join();
    LandedEdges edges = host_.structure.outbound->land();
    const Embeddings x = inputs(edges);
    host_.structure.graphs = std::move(edges.graphs);
    if (!host_.structure.nodes->clusters.empty()) host_.transit.device_nodes = edges.nodes;
    return assembler.finish(std::move(host_), x, targets_, key);
  }

 private:
  // A sample's dense rows travel in the order of their store, and the device puts them in its own.
  void send_features() {
    const Rows rows = host_.own_features();
    if (host_.is_sample && !rows.form().is_sparse()) {
      features_ = shipment_.add_rows(rows).tensor();
      places_ = device::tensor_of(host_.places);
      return;
    }
    const Embeddings x = inputs_of(host_, rows);
    shipped_ = Embeddings(shipment_.add_rows(x.own_rows()), shipment_.add_rows(x.halo_rows()));
  }

  void send_cold_features() {
    if (host_.is_sample) {
      parcels_ = {kept_->send(*host_.rising, shipment_)};
      places_ = device::tensor_of(host_.places);
    } else {
      const BatchNodes& nodes = *host_.structure.nodes;
      parcels_ = {kept_->send(nodes.own, shipment_), kept_->send(nodes.halo, shipment_)};
    }
  }

  Embeddings inputs(const LandedEdges& edges) const {
    if (shipped_) return *shipped_;
    if (parcels_.size() == 2) return {kept_->unpack(parcels_[0]), kept_->unpack(parcels_[1])};
    const at::Tensor features = parcels_.empty() ? features_ : kept_->unpack(parcels_[0]);
    const Subgraph& first = edges.graphs.front();
    const std::vector<at::Tensor> rows = (places_.defined() ? places_ : edges.nodes)
                                             .split_with_sizes({first.num_own(), first.num_halo()});
    return {rows_on_device(features, rows[0]), rows_on_device(features, rows[1])};
  }

  HostBatch host_;
  device::Shipment shipment_;
  BatchTargets targets_;
  const DeviceFeatures* kept_;
  // The inputs have been shipped as they are; or come in parcels, for the own rows and the halo or
  // for a whole sample; or are the rows of `features_` that `places_` or the batch's nodes name.
  std::optional<Embeddings> shipped_;
  std::vector<DeviceFeatures::Parcel> parcels_;
  at::Tensor features_;
  at::Tensor places_;
};

std::shared_ptr<UploadsAhead::Delivery> UploadsAhead::send_next() const {
  std::optional<HostBatch> host = source_();
  return host ? std::make_shared<Delivery>(*std::move(host), *graph_, uploader_) : nullptr;
}

std::unique_ptr<Batch> UploadsAhead::take(RandomKey key) {
  if (!next_) next_ = send_next();
  // The host queues work far faster than a GPU does it, and each batch that it is ahead holds
  // device memory. So it waits here until all batches but the latest are done.
  const EventPtr earlier =
      std::exchange(last_handover_, uploader_->accelerator().compute_stream().record());
  if (earlier) earlier->synchronize();
  const std::shared_ptr<Delivery> current = std::exchange(*next_, send_next());
  return current ? current->land(graph_->assembler(), key) : nullptr;
}

}  // namespace hindsight
