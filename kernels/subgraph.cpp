#include <algorithm>
#include <mutex>
#include <string_view>

#include <ATen/ops/empty.h>

#include <hindsight/core/error.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {

struct SubgraphBlocks::State {
  // A batch that is kept between epochs may be in the hands of several workers.
  struct Transpose {
    std::once_flag made;
    Csr matrix;

    const Csr& of(const Csr& block) {
      std::call_once(made, [&] { matrix = transpose(block); });
      return matrix;
    }
  };

  Adjacency adjacency;
  std::vector<float> degrees;
  std::vector<NodeId> node_ids;
  Transpose inner_transposed;
  Transpose outer_transposed;
  std::vector<float> mean_scales;
};

struct SubgraphBlocks::Placement {
  at::Device device = at::kCPU;
  GpuAggregation gpu_aggregation = GpuAggregation::kCusparse;
  std::map<Block, device::DeviceCsr> blocks;
  at::Tensor sum_scales;
  std::map<End, device::EdgeGroups> groups;
  std::map<std::string_view, at::Tensor> uploaded;
};

namespace {

// A tensor of `value(block, first column of the block, row, entry)` over all edges.
template <typename T, typename Value>
at::Tensor per_edge(const Subgraph& graph, const Value& value) {
  at::Tensor result = at::empty({graph.num_edges()}, c10::CppTypeToScalarType<T>::value);
  T* next = result.data_ptr<T>();
  const auto append = [&](const Csr& block, int64_t first_column, int64_t row) {
    for (EdgeId e = block.offsets[row]; e < block.offsets[row + 1]; ++e) {
      *next++ = value(block, first_column, row, e);
    }
  };
  for (int64_t row = 0; row < graph.num_own(); ++row) {
    append(graph.blocks().adjacency().inner, 0, row);
    append(graph.blocks().adjacency().outer, graph.num_own(), row);
  }
  return result;
}

template <typename T, typename Values>
at::Tensor tensor_of(const Values& values) {
  at::Tensor result = at::empty({std::ssize(values)}, c10::CppTypeToScalarType<T>::value);
  std::ranges::copy(values, result.data_ptr<T>());
  return result;
}

}  // namespace

Subgraph::Subgraph(Adjacency adjacency, std::vector<float> degrees, std::vector<NodeId> node_ids)
    : Subgraph(std::make_shared<const SubgraphBlocks>(std::move(adjacency), std::move(degrees),
                                                      std::move(node_ids))) {}

at::Device Subgraph::device() const { return blocks_->device(); }

int64_t Subgraph::num_own() const { return blocks_->adjacency().inner.num_rows(); }

int64_t Subgraph::num_halo() const { return blocks_->adjacency().outer.num_columns; }

double Subgraph::mean_log_degree() const { return blocks_->adjacency().mean_log_degree; }

int64_t Subgraph::num_edges() const {
  return blocks_->adjacency().inner.num_entries() + blocks_->adjacency().outer.num_entries();
}

at::Tensor Subgraph::sources() const {
  const auto source = [](const Csr& block, int64_t first_column, int64_t, EdgeId e) {
    return first_column + block.columns[e];
  };
  return blocks_->on_device("sources", [&] { return per_edge<int64_t>(*this, source); });
}

at::Tensor Subgraph::targets() const {
  const auto target = [](const Csr&, int64_t, int64_t row, EdgeId) { return row; };
  return blocks_->on_device("targets", [&] { return per_edge<int64_t>(*this, target); });
}

at::Tensor Subgraph::edge_weights() const {
  const auto weight = [](const Csr& block, int64_t, int64_t, EdgeId e) {
    return block.values.empty() ? 1.0F : block.values[e];
  };
  return blocks_->on_device("weights", [&] { return per_edge<float>(*this, weight); });
}

at::Tensor Subgraph::edge_attributes() const {
  const EdgeAttributes& attributes = blocks_->adjacency().attributes;
  if (attributes.width == 0) {
    throw InputError(
        "edge_attributes: the batch has none; the graph must have them, and the model must declare "
        "`.edges = {{.attributes = true}}`");
  }
  return blocks_->on_device("attributes", [&] {
    return tensor_of<float>(attributes.values).view({num_edges(), attributes.width});
  });
}

at::Tensor Subgraph::degrees() const {
  return blocks_->on_device("degrees", [&] { return tensor_of<float>(blocks_->degrees()); });
}

at::Tensor Subgraph::node_ids() const {
  return blocks_->on_device("ids", [&] { return tensor_of<int64_t>(blocks_->node_ids()); });
}

SubgraphBlocks::SubgraphBlocks(Adjacency adjacency, std::vector<float> degrees,
                               std::vector<NodeId> node_ids)
    : state_(std::make_shared<State>()), placement_(std::make_shared<Placement>()) {
  state_->adjacency = std::move(adjacency);
  state_->degrees = std::move(degrees);
  state_->node_ids = std::move(node_ids);
  const Adjacency& edges = state_->adjacency;
  const int64_t own = edges.inner.num_rows();
  const int64_t halo = edges.outer.num_columns;
  if (edges.inner.num_columns != own || edges.outer.num_rows() != own ||
      std::ssize(state_->degrees) != own + halo || std::ssize(state_->node_ids) != own + halo) {
    throw InputError("Subgraph: the parts disagree on {} own and {} halo nodes", own, halo);
  }
}

const Adjacency& SubgraphBlocks::adjacency() const { return state_->adjacency; }
const std::vector<float>& SubgraphBlocks::degrees() const { return state_->degrees; }
const std::vector<NodeId>& SubgraphBlocks::node_ids() const { return state_->node_ids; }

at::Tensor SubgraphBlocks::on_device(std::string_view name,
                                     const std::function<at::Tensor()>& make) const {
  if (device().is_cpu()) return make();
  at::Tensor& kept = placement_->uploaded[name];
  if (!kept.defined()) kept = make().to(device());
  return kept.clone();
}

at::Tensor SubgraphBlocks::sum_scales() const {
  if (placement_->sum_scales.defined()) return placement_->sum_scales;
  return on_device("scales",
                   [&] { return tensor_of<float>(adjacency().sum_scales).view({-1, 1}); });
}

const Csr& SubgraphBlocks::inner_transposed() const {
  if (adjacency().symmetric) return adjacency().inner;
  return state_->inner_transposed.of(adjacency().inner);
}

const Csr& SubgraphBlocks::outer_transposed() const {
  return state_->outer_transposed.of(adjacency().outer);
}

std::shared_ptr<const Csr> SubgraphBlocks::block(Block which) const {
  if (which == Block::kInnerTransposed) return {state_, &inner_transposed()};
  if (which == Block::kOuterTransposed) return {state_, &outer_transposed()};
  return {state_, which == Block::kInner ? &adjacency().inner : &adjacency().outer};
}

at::Device SubgraphBlocks::device() const { return placement_->device; }
GpuAggregation SubgraphBlocks::gpu_aggregation() const { return placement_->gpu_aggregation; }

Subgraph SubgraphBlocks::placed(at::Device where, GpuAggregation aggregation,
                                std::map<Block, device::DeviceCsr> blocks,
                                at::Tensor sum_scales) const {
  auto result = std::make_shared<SubgraphBlocks>(*this);
  result->placement_ = std::make_shared<Placement>(
      Placement{where, aggregation, std::move(blocks), std::move(sum_scales)});
  return Subgraph(std::move(result));
}

const device::DeviceCsr& SubgraphBlocks::device_block(Block which, at::Device where) const {
  if (which == Block::kInnerTransposed && adjacency().symmetric) which = Block::kInner;
  device::DeviceCsr& kept = placement_->blocks[which];
  if (!kept.offsets.defined() || kept.offsets.device() != where) {
    kept = device::tensors_of(block(which));
    for (at::Tensor* array : {&kept.offsets, &kept.columns, &kept.values})
      *array = array->to(where);
  }
  return kept;
}

const device::EdgeGroups& SubgraphBlocks::edges_by(End end, at::Device where) const {
  device::EdgeGroups& kept = placement_->groups[end];
  if (!kept.offsets.defined() || kept.offsets.device() != where) {
    kept = end == End::kTarget ? device::group_by_target(adjacency())
                               : device::group_by_source(adjacency());
    for (at::Tensor* array : {&kept.offsets, &kept.ends, &kept.places}) {
      if (array->defined()) *array = array->to(where);
    }
  }
  return kept;
}

Subgraph SubgraphBlocks::with_edges(Adjacency adjacency) const {
  return SubgraphBlocks(std::move(adjacency), state_->degrees, state_->node_ids)
      .placed(device(), gpu_aggregation(), {});
}

std::span<const float> SubgraphBlocks::mean_scales() const {
  std::vector<float>& scales = state_->mean_scales;
  for (int64_t row = std::ssize(scales); row < adjacency().inner.num_rows(); ++row) {
    const EdgeId edges = adjacency().inner.row_size(row) + adjacency().outer.row_size(row);
    scales.push_back(edges > 0 ? 1 / static_cast<float>(edges) : 0);
  }
  return scales;
}

}  // namespace hindsight
