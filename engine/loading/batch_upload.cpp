#include <map>
#include <utility>

#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {

std::vector<SubgraphBlocks::Block> blocks_to_upload(const Subgraph& graph, bool transposes) {
  using Block = SubgraphBlocks::Block;
  if (!transposes) return {Block::kInner, Block::kOuter};
  std::vector blocks{Block::kInner, Block::kOuter, Block::kOuterTransposed};
  if (!graph.blocks().adjacency().symmetric) blocks.push_back(Block::kInnerTransposed);
  for (const Block block : blocks) graph.blocks().block(block);
  return blocks;
}

std::unique_ptr<Batch> UploadsAhead::take(const std::function<OutboundBatch()>& source) {
  if (!next_) next_ = send(source());
  // The host queues work far faster than a GPU does it, and each batch that it is ahead holds
  // device memory. So it waits here until all batches but the latest are done.
  const EventPtr earlier =
      std::exchange(last_handover_, uploader_->accelerator().compute_stream().record());
  if (earlier) earlier->synchronize();
  return std::exchange(next_, send(source()))();
}

UploadsAhead::Landing UploadsAhead::send(OutboundBatch outbound) const {
  if (!outbound.batch) return [] { return nullptr; };
  const std::shared_ptr<Batch> batch = std::move(outbound.batch);
  device::Shipment shipment(uploader_);
  const auto placed = [&](const Subgraph& graph) {
    std::map<SubgraphBlocks::Block, device::DeviceCsr> blocks;
    for (const SubgraphBlocks::Block block : outbound.blocks) {
      blocks[block] = shipment.add(device::tensors_of(graph.blocks().block(block)));
    }
    const bool scaled = !graph.blocks().adjacency().sum_scales.empty();
    return graph.blocks().placed(device::tensor_device(&uploader_->accelerator()), aggregation_,
                                 std::move(blocks),
                                 scaled ? shipment.add(graph.blocks().sum_scales()) : at::Tensor());
  };
  for (Subgraph& layer : batch->transit->layers) layer = placed(layer);
  batch->graph =
      batch->transit->layers.empty() ? placed(batch->graph) : batch->transit->layers.front();
  batch->train_rows = shipment.add(batch->train_rows);
  batch->train_labels = shipment.add(batch->train_labels);
  const auto own = shipment.add_rows(batch->x.own_rows());
  const auto halo = shipment.add_rows(batch->x.halo_rows());
  return [batch, shipment, own, halo] {
    shipment.join();
    batch->x = {own(), halo()};
    return std::make_unique<Batch>(std::move(*batch));
  };
}

}  // namespace hindsight
