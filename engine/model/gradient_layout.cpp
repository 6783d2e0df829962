#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/engine/model/gradient_layout.h>

namespace hindsight {

GradientLayout::GradientLayout(const ClusterBatches& grouping, std::shared_ptr<const Shard> nodes)
    : clusters_(grouping.clusters()),
      batch_size_(grouping.options().batch_size),
      rows_(std::move(nodes)) {
  if (!rows_->divided() && !redraws_groups(grouping.options().batching))
    rows_ = std::make_shared<const Shard>(static_cast<NodeId>(lay_out_blocks(grouping)));
}

int64_t GradientLayout::lay_out_blocks(const ClusterBatches& grouping) {
  const auto first_node = [&](const Slots& slots) {
    return clusters_.nodes(slots.clusters.front()).begin;
  };
  for (const ClusterBatches::Group& group :
       grouping.with({batch_size_, Batching::kInOrder}).groups(0))
    slots_.push_back({.clusters = group});

  // Until the end, `readers` has a row for each of `read`, with the own node that it is for.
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
      Slots& owner = slots_[clusters_.cluster_of(node) / batch_size_];
      owner.read.push_back(static_cast<NodeId>(rows++));
      owner.readers.columns.push_back(node - first_node(owner));
    }
  }
  for (Slots& owner : slots_) {
    owner.readers.num_columns = clusters_.nodes(owner.clusters.back()).end - first_node(owner);
    owner.readers.offsets.resize(owner.read.size() + 1);
    std::iota(owner.readers.offsets.begin(), owner.readers.offsets.end(), 0);
    owner.readers = transpose(owner.readers);
  }
  return rows;
}

const GradientLayout::Slots& GradientLayout::slots_of(const BatchNodes& nodes) const {
  const Slots& slots = slots_.at(nodes.clusters.front() / batch_size_);
  if (slots.clusters == nodes.clusters && slots.count == std::ssize(nodes.halo)) return slots;
  throw InputError(
      "the gradient histories are laid out for other batches; attach the loader that gave this "
      "one");
}

}  // namespace hindsight
