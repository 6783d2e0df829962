#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight {

/// The blocks that a forward pass reads, and with `transposes` a backward pass too. It makes
/// those, and calls no LibTorch.
std::vector<SubgraphBlocks::Block> blocks_to_upload(const Subgraph& graph, bool transposes);

/// A batch on the host, and the blocks of its adjacency to send with it.
struct OutboundBatch {
  std::vector<SubgraphBlocks::Block> blocks;
  std::unique_ptr<Batch> batch;  ///< Null after the last one.
};

/// Moves one pass of batches to an accelerator, each while the one before it computes.
class UploadsAhead {
 public:
  UploadsAhead(std::shared_ptr<Uploader> uploader, GpuAggregation aggregation)
      : uploader_(std::move(uploader)), aggregation_(aggregation) {}

  /// The next of the batches that `source` gives, ready for the compute stream; null at the end.
  std::unique_ptr<Batch> take(const std::function<OutboundBatch()>& source);

 private:
  using Landing = std::function<std::unique_ptr<Batch>()>;

  Landing send(OutboundBatch outbound) const;

  std::shared_ptr<Uploader> uploader_;
  GpuAggregation aggregation_;
  Landing next_;
  EventPtr last_handover_;
};

}  // namespace hindsight
