#include <utility>

#include <hindsight/engine/loading/kept_batches.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

int64_t structure_bytes(const Subgraph& graph, bool with_transposes) {
  const Adjacency& edges = graph.blocks().adjacency();
  const int64_t edge_bytes = edges.inner.values.empty() ? 4 : 8;
  const int64_t bytes = (graph.num_edges() * edge_bytes) + (graph.num_own() * 32) +
                        (graph.num_halo() * 12) + (4 * std::ssize(edges.attributes.values));
  const auto transposed = [&](const Csr& block) {
    return (block.num_entries() * edge_bytes) + (block.num_columns * 8);
  };
  if (!with_transposes) return bytes;
  return bytes + transposed(edges.outer) + (edges.symmetric ? 0 : transposed(edges.inner));
}

}  // namespace

KeptBatches::KeptBatches(std::shared_ptr<BatchAssembler> assembler, const LoaderOptions& options)
    : assembler_(std::move(assembler)),
      with_transposes_(options.accelerator != nullptr),
      room_(options.kept_bytes) {}

BatchStructure KeptBatches::structure(BatchPass& pass, int64_t index) {
  std::unique_lock lock(mutex_);
  if (const auto found = kept_.find(pass.clusters(index)); found != kept_.end())
    return found->second;
  lock.unlock();
  BatchStructure made = assembler_->structure(pass.nodes(index));
  const int64_t bytes = structure_bytes(made.graph, with_transposes_);
  lock.lock();
  if (bytes <= room_ && kept_.emplace(pass.clusters(index), made).second) room_ -= bytes;
  return made;
}

}  // namespace hindsight
