#include <hindsight/core/timers.h>
#include <hindsight/engine/loading/resident_batches.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

// With the order by column, which a backward pass may add.
int64_t resident_bytes(const device::SparseMatrix& matrix) {
  const int64_t entry_bytes = matrix.values.defined() ? 24 : 20;
  return (entry_bytes * matrix.by_row.entries()) + (12 * matrix.by_row.groups()) +
         (12 * matrix.num_columns);
}

int64_t resident_bytes(const Batch& batch) {
  const device::SubgraphArrays& arrays = batch.graph.blocks().arrays(batch.graph.device());
  int64_t bytes = resident_bytes(arrays.edges);
  for (const at::Tensor& tensor : {arrays.attributes, batch.train_rows, batch.train_labels})
    bytes += tensor.defined() ? static_cast<int64_t>(tensor.nbytes()) : 0;
  for (const Rows& rows : {batch.x.own_rows(), batch.x.halo_rows()}) {
    if (const auto sparse = rows.form().device_matrix()) bytes += resident_bytes(*sparse);
  }
  return bytes;
}

// Nobody can change such rows in place.
bool is_read_only(const Rows& rows) {
  return rows.form().whole().defined() || rows.form().device_matrix();
}

}  // namespace

// Each pass gets copies of what a user could change.
struct ResidentBatches::Kept {
  Subgraph graph;
  RowForm own;
  RowForm halo;
  at::Tensor train_rows;
  at::Tensor train_labels;
  at::Tensor device_nodes;
  std::shared_ptr<const ClusteredGraph> source;
  std::shared_ptr<const BatchNodes> nodes;

  Rows rows_like(const RowForm& form, bool with_features) const {
    if (with_features) return Rows(std::make_shared<RowForm>(form));
    return device_nodes.new_empty({form.size(), 0}, at::kFloat);
  }
};

void ResidentBatches::keep(const Batch& batch) {
  if (!is_read_only(batch.x.own_rows()) || !is_read_only(batch.x.halo_rows())) return;
  const std::scoped_lock lock(mutex_);
  if (kept_.contains(batch.nodes->clusters)) return;
  room_ -= resident_bytes(batch);
  if (room_ < 0) {
    kept_.clear();
    return;
  }
  kept_[batch.nodes->clusters] =
      std::make_shared<const Kept>(Kept{.graph = batch.graph,
                                        .own = batch.x.own_rows().form(),
                                        .halo = batch.x.halo_rows().form(),
                                        .train_rows = batch.train_rows.clone(),
                                        .train_labels = batch.train_labels.clone(),
                                        .device_nodes = batch.transit->device_nodes,
                                        .source = batch.source,
                                        .nodes = batch.nodes});
}

std::optional<BatchRange> ResidentBatches::again(const ClusterPass& pass) const {
  std::vector<std::shared_ptr<const Kept>> all;
  const std::scoped_lock lock(mutex_);
  for (int64_t index = 0; index < pass.groups->size(); ++index) {
    const auto found = kept_.find(pass.groups->clusters(index));
    if (found == kept_.end()) return std::nullopt;
    all.push_back(found->second);
  }
  return BatchRange([all, pass, next = size_t{0}]() mutable -> std::unique_ptr<Batch> {
    if (next == all.size()) return nullptr;
    const PhaseTimer timer(Phase::kAssembly);
    const size_t index = next++;
    const Kept& kept = *all[index];
    const Lookahead ahead{.next = next < all.size() ? all[next]->nodes : nullptr,
                          .halos = index == 0 ? pass.groups->halos() : nullptr};
    return std::make_unique<Batch>(
        Batch{.graph = kept.graph,
              .x = Embeddings(kept.rows_like(kept.own, pass.with_features),
                              kept.rows_like(kept.halo, pass.with_features)),
              .state = LayerState(pass.key.with(index)),
              .train_rows = kept.train_rows.clone(),
              .train_labels = kept.train_labels.clone(),
              .source = kept.source,
              .nodes = kept.nodes,
              .transit = std::make_shared<BatchTransit>(
                  BatchTransit{.ahead = ahead,
                               .device_nodes = kept.device_nodes,
                               .resident = ResidentStep{all[index], pass.key.with(index)}})});
  });
}

}  // namespace hindsight
