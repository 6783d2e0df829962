#include <algorithm>

#include <ATen/ops/empty.h>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/subgraph.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

// One matrix of the two blocks, in which each row's inner edges come first.
device::SparseMatrix joined_blocks(const Csr& inner, const Csr& outer) {
  const int64_t own = inner.num_rows();
  const int64_t count = inner.num_entries() + outer.num_entries();
  const bool weighted = !inner.values.empty() || !outer.values.empty();
  device::SparseMatrix joined{
      .by_row = device::EdgeGroups{at::empty({own + 1}, at::kLong), at::empty({count}, at::kInt)},
      .num_columns = own + outer.num_columns,
      .values = weighted ? at::empty({count}, at::kFloat) : at::Tensor()};
  auto* offsets = joined.by_row.offsets.data_ptr<EdgeId>();
  std::ranges::transform(inner.offsets, outer.offsets, offsets, std::plus());
  for (int64_t row = 0; row < own; ++row)
    joined.by_row.longest = std::max(joined.by_row.longest, offsets[row + 1] - offsets[row]);

  auto* sources = joined.by_row.ends.data_ptr<NodeId>();
  float* weights = device::data_or_null(joined.values);
  parallel_for(own, 1 << 12, [&](int64_t begin, int64_t end) {
    EdgeId next = offsets[begin];
    const auto append = [&](const Csr& block, int64_t first_column, int64_t row) {
      for (EdgeId e = block.offsets[row]; e < block.offsets[row + 1]; ++e, ++next) {
        sources[next] = static_cast<NodeId>(first_column + block.columns[e]);
        if (weighted) weights[next] = block.values.empty() ? 1 : block.values[e];
      }
    };
    for (int64_t row = begin; row < end; ++row) {
      append(inner, 0, row);
      append(outer, own, row);
    }
  });
  return joined;
}

device::SubgraphArrays copied_to(at::Device where, device::SubgraphArrays arrays) {
  for (at::Tensor* tensor : arrays.tensors()) {
    if (tensor->defined()) *tensor = tensor->to(where);
  }
  return arrays;
}

}  // namespace

Subgraph::Subgraph(Adjacency adjacency, std::vector<float> degrees, std::vector<NodeId> node_ids)
    : Subgraph(std::make_shared<const SubgraphBlocks>(std::move(adjacency), std::move(degrees),
                                                      std::move(node_ids))) {}

at::Device Subgraph::device() const { return blocks_->device(); }
int64_t Subgraph::num_own() const { return blocks_->num_own(); }
int64_t Subgraph::num_halo() const { return blocks_->num_halo(); }
int64_t Subgraph::num_edges() const { return blocks_->num_edges(); }
double Subgraph::mean_log_degree() const { return blocks_->traits().mean_log_degree; }

at::Tensor Subgraph::sources() const {
  return blocks_->arrays(device()).edges.by_row.ends.to(at::kLong);
}

at::Tensor Subgraph::targets() const {
  return blocks_->arrays(device()).edges.rows().to(at::kLong);
}

at::Tensor Subgraph::edge_weights() const {
  const device::SparseMatrix& edges = blocks_->arrays(device()).edges;
  if (edges.values.defined()) return edges.values.clone();
  return edges.by_row.ends.new_ones({num_edges()}, at::kFloat);
}

at::Tensor Subgraph::edge_attributes() const {
  const at::Tensor& attributes = blocks_->arrays(device()).attributes;
  if (attributes.defined()) return attributes.clone();
  throw InputError(
      "edge_attributes: the batch has none; the graph must have them, and the model must declare "
      "`.edges = {{.attributes = true}}`");
}

at::Tensor Subgraph::degrees() const { return blocks_->degrees().as(at::kFloat); }
at::Tensor Subgraph::node_ids() const { return blocks_->node_ids().as(at::kLong); }

SubgraphBlocks::SubgraphBlocks(Adjacency adjacency, std::vector<float> degrees,
                               std::vector<NodeId> node_ids)
    : host_(std::make_shared<const Host>(std::move(adjacency), std::move(degrees),
                                         std::move(node_ids))),
      traits_{host_->adjacency.symmetric, host_->adjacency.distinct,
              host_->adjacency.mean_log_degree} {
  const Adjacency& edges = host_->adjacency;
  const int64_t nodes = num_own() + num_halo();
  if (edges.inner.num_columns != num_own() || edges.outer.num_rows() != num_own() ||
      std::ssize(host_->degrees) != nodes || std::ssize(host_->node_ids) != nodes) {
    throw InputError("Subgraph: the parts disagree on {} own and {} halo nodes", num_own(),
                     num_halo());
  }
}

SubgraphBlocks::SubgraphBlocks(device::SubgraphArrays arrays, SubgraphTraits traits)
    : traits_(traits), arrays_(std::move(arrays)) {}

int64_t SubgraphBlocks::num_own() const {
  return host_ ? host_->adjacency.inner.num_rows() : arrays_.edges.by_row.groups();
}

int64_t SubgraphBlocks::num_halo() const {
  return host_ ? host_->adjacency.outer.num_columns : arrays_.edges.num_columns - num_own();
}

int64_t SubgraphBlocks::num_edges() const {
  if (!host_) return arrays_.edges.by_row.entries();
  return host_->adjacency.inner.num_entries() + host_->adjacency.outer.num_entries();
}

at::Device SubgraphBlocks::device() const {
  return host_ ? at::kCPU : arrays_.edges.by_row.ends.device();
}

const SubgraphBlocks::Host& SubgraphBlocks::host() const {
  if (host_) return *host_;
  throw InputError("the subgraph is on {}; move the tensors there", device().str());
}

device::NodeValues SubgraphBlocks::degrees() const {
  return host_ ? device::NodeValues{device::view_of(host_->degrees, host_)} : arrays_.degrees;
}

device::NodeValues SubgraphBlocks::node_ids() const {
  return host_ ? device::NodeValues{device::view_of(host_->node_ids, host_)} : arrays_.node_ids;
}

device::SubgraphArrays SubgraphBlocks::host_arrays() const {
  const Adjacency& edges = adjacency();
  return {
      .edges = joined_blocks(edges.inner, edges.outer),
      .attributes = device::rows_view_of(edges.attributes.values, edges.attributes.width, host_),
      .sum_scales =
          edges.sum_scales.empty() ? at::Tensor() : device::view_of(edges.sum_scales, host_),
      .degrees = degrees(),
      .node_ids = node_ids()};
}

const device::SubgraphArrays& SubgraphBlocks::arrays(at::Device where) const {
  const at::Tensor& ends = arrays_.edges.by_row.ends;
  if (!ends.defined() || ends.device() != where) arrays_ = copied_to(where, host_arrays());
  return arrays_;
}

const at::Tensor& SubgraphBlocks::mean_scales(at::Device where) const {
  if (mean_scales_.defined() && mean_scales_.device() == where) return mean_scales_;
  if (!where.is_cpu()) return mean_scales_ = device::divided_by_sizes(arrays(where).edges.by_row);
  // The CPU's sums do without the joined blocks.
  const Adjacency& edges = adjacency();
  mean_scales_ = at::empty({num_own()}, at::kFloat);
  auto* scales = mean_scales_.data_ptr<float>();
  for (int64_t row = 0; row < edges.inner.num_rows(); ++row) {
    const EdgeId count = edges.inner.row_size(row) + edges.outer.row_size(row);
    scales[row] = 1 / static_cast<float>(std::max<EdgeId>(count, 1));
  }
  return mean_scales_;
}

const Csr& SubgraphBlocks::inner_transposed() const {
  if (adjacency().symmetric) return adjacency().inner;
  if (!inner_transposed_) inner_transposed_ = transpose(adjacency().inner);
  return *inner_transposed_;
}

const Csr& SubgraphBlocks::outer_transposed() const {
  if (!outer_transposed_) outer_transposed_ = transpose(adjacency().outer);
  return *outer_transposed_;
}

Subgraph SubgraphBlocks::with_edges(Adjacency adjacency) const {
  return {std::move(adjacency), host().degrees, host().node_ids};
}

Subgraph subgraph_on_device(device::SubgraphArrays arrays, SubgraphTraits traits) {
  return Subgraph(std::make_shared<const SubgraphBlocks>(std::move(arrays), traits));
}

Subgraph placed(const Subgraph& graph, at::Device where, GpuAggregation aggregation) {
  if (where.is_cpu()) return graph;
  SubgraphTraits traits = graph.blocks().traits();
  traits.gpu_aggregation = aggregation;
  return subgraph_on_device(copied_to(where, graph.blocks().host_arrays()), traits);
}

}  // namespace hindsight
