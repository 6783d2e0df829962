#include <algorithm>
#include <utility>

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/model/gradient_histories.h>
#include <hindsight/engine/ranks/saved_rows.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/messages.h>

namespace hindsight {
namespace {

at::Tensor gathered(const RowStore& store, std::span<const NodeId> rows) {
  at::Tensor values = at::empty({std::ssize(rows), store.width()}, at::kFloat);
  if (!rows.empty()) store.gather(rows, values.data_ptr<float>());
  return values;
}

void scatter(RowStore& store, std::span<const NodeId> rows, const at::Tensor& values) {
  if (!rows.empty()) store.write(blocks_of(rows), values.const_data_ptr<float>());
}

// The stores are the gradient histories' own, so rows in RAM are added in place.
cpu::Matrix in_place(const RowStore& store) {
  // NOLINTNEXTLINE(*-const-cast): see above
  return {const_cast<float*>(store.data()), store.rows(), store.width(), store.width()};
}

void add_to(RowStore& store, std::span<const NodeId> rows, const at::Tensor& values) {
  if (const cpu::Matrix sums = in_place(store)) {
    add_rows(sums, rows, {matrix_of(values)});
  } else {
    scatter(store, rows, gathered(store, rows).add_(values));
  }
}

}  // namespace

GradientHistories::GradientHistories(const ClusterBatches& grouping,
                                     std::shared_ptr<const Shard> shard,
                                     const std::vector<int64_t>& widths,
                                     const MakeStore& make_store)
    : batch_size_(grouping.options().batch_size),
      shard_(std::move(shard)),
      arriving_(widths.size()) {
  if (!shard_->divided() && !redraws_groups(grouping.options().batching))
    shard_ = std::make_shared<const Shard>(static_cast<NodeId>(lay_out_blocks(grouping)));
  for (const int64_t width : widths) stores_.push_back(make_store(shard_->own_rows(), width));
}

int64_t GradientHistories::lay_out_blocks(const ClusterBatches& grouping) {
  const Clusters& clusters = grouping.clusters();
  for (const ClusterBatches::Group& group :
       grouping.with({batch_size_, Batching::kInOrder}).groups(0))
    slots_.push_back({.clusters = group});
  int64_t rows = 0;
  for (Slots& reader : slots_) {
    const std::vector<NodeId> halo = grouping.nodes(reader.clusters).halo;
    reader.first = rows;
    reader.count = std::ssize(halo);
    if (rows + reader.count > INT32_MAX) {
      throw InputError(
          "the halos of these fixed batches have too many rows for gradient-histories; use larger "
          "batches, or set batching to balanced");
    }
    for (const NodeId node : halo) {
      Slots& owner = slots_[clusters.cluster_of(node) / batch_size_];
      owner.read.push_back(static_cast<NodeId>(rows++));
      owner.own_rows.push_back(node - clusters.nodes(owner.clusters.front()).begin);
    }
  }
  return rows;
}

const GradientHistories::Slots& GradientHistories::slots_of(const BatchNodes& nodes) const {
  const Slots& slots = slots_.at(nodes.clusters.front() / batch_size_);
  if (slots.clusters == nodes.clusters && slots.count == std::ssize(nodes.halo)) return slots;
  throw InputError(
      "the gradient histories are laid out for other batches; attach the loader that gave this "
      "one");
}

at::Tensor GradientHistories::collect(RowStore& store, const BatchNodes& nodes) const {
  at::Tensor zeros = at::zeros({std::ssize(nodes.own), store.width()}, at::kFloat);
  if (!slots_.empty()) {
    const Slots& slots = slots_of(nodes);
    return zeros.index_add_(0, at::tensor(slots.own_rows), gathered(store, slots.read));
  }
  const std::vector<NodeId> rows = shard_->places_of(nodes.own);
  at::Tensor waiting = gathered(store, rows);
  scatter(store, rows, zeros);
  return waiting;
}

at::Tensor GradientHistories::owed_to(int layer, const at::Tensor& own, const BatchNodes& nodes) {
  const PhaseTimer timer(Phase::kHistory);
  settle(layer);
  // The readers' losses have scaled it already, so the term's own gradient is not applied.
  return record_backward(own.new_zeros({}), {own},
                         {collect(*stores_[layer], nodes).to(own.device())},
                         [](BackwardPass& pass) { pass.set(0, pass.saved(0)); });
}

void GradientHistories::push(const Batch& batch, const std::vector<at::Tensor>& leaves) {
  const PhaseTimer timer(Phase::kHistory);
  for (int layer = 0; layer < std::ssize(stores_); ++layer) {
    const bool pulled = layer < std::ssize(leaves) && leaves[layer].defined();
    if (!pulled && !batch.transit->route) continue;
    at::Tensor gradient = pulled ? leaves[layer].grad() : at::Tensor();
    if (!gradient.defined())
      gradient = at::zeros({batch.graph.num_halo(), stores_[layer]->width()}, at::kFloat);
    if (batch.transit->route) {
      settle(layer);
      arriving_[layer].emplace(batch.transit->route, gradient);
    } else {
      push(*stores_[layer], gradient, *batch.nodes);
    }
  }
}

void GradientHistories::settle() {
  for (int layer = 0; layer < std::ssize(stores_); ++layer) settle(layer);
}

void GradientHistories::settle(int layer) {
  std::optional<SharedSum> sum = std::exchange(arriving_[layer], std::nullopt);
  if (!sum) return;
  RowStore& store = *stores_[layer];
  const std::vector<NodeId>& rows = sum->route().places;
  if (const cpu::Matrix sums = in_place(store)) {
    sum->add_to(sums, rows);
    return;
  }
  const at::Tensor sums = gathered(store, rows);
  sum->add_to(matrix_of(sums));
  scatter(store, rows, sums);
}

void GradientHistories::push(RowStore& store, const at::Tensor& gradient,
                             const BatchNodes& nodes) const {
  const at::Tensor rows = gradient.cpu().contiguous();
  if (slots_.empty()) {
    add_to(store, nodes.halo, rows);
  } else if (const Slots& slots = slots_of(nodes); slots.count > 0) {
    const RowBlock block{.store_row = slots.first, .count = slots.count};
    store.write({&block, 1}, rows.const_data_ptr<float>());
  }
}

int64_t GradientHistories::bytes() const {
  int64_t bytes = 0;
  for (const auto& store : stores_) bytes += checked_store_bytes(store->rows(), store->width());
  return bytes;
}

std::optional<int64_t> GradientHistories::block_rows() const {
  return slots_.empty() ? std::nullopt : std::optional<int64_t>(shard_->rows());
}

void GradientHistories::save(const ByteSink& out) {
  settle();
  for (const auto& store : stores_) {
    SavedRows{*shard_, store->width()}.save(
        "saving gradients", [&](auto rows) { return gathered(*store, rows); }, out);
  }
}

void GradientHistories::restore(const ByteSource& in) {
  for (const auto& store : stores_) {
    SavedRows{*shard_, store->width()}.load(
        "loading gradients", in,
        [&](auto rows, const at::Tensor& values) { scatter(*store, rows, values); });
  }
}

}  // namespace hindsight
