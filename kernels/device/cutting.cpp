#include <ATen/TensorOperators.h>

#include <hindsight/kernels/device/cutting.h>
#include <hindsight/kernels/device/launch.h>

namespace hindsight::device {
namespace {

at::Tensor leading(const at::Tensor& tensor, int64_t count) {
  return tensor.defined() ? tensor.narrow(0, 0, count) : tensor;
}

at::Tensor room_like(const at::Tensor& tensor) {
  return tensor.defined() ? tensor.new_empty(tensor.sizes()) : tensor;
}

// The order of Subgraph::sources(), on which the dropout of edges depends.
SubgraphArrays with_inner_edges_first(const SubgraphArrays& listed) {
  const EdgeGroups& rows = listed.edges.by_row;
  if (listed.edges.num_columns == rows.groups()) return listed;
  SubgraphArrays moved = listed;
  for (at::Tensor* tensor : {&moved.edges.by_row.ends, &moved.edges.values, &moved.attributes})
    *tensor = room_like(*tensor);
  const at::Tensor inner_so_far = (rows.ends < rows.groups()).cumsum(0);
  launch(PutInnerFirst{rows.view().offsets, listed.edges.known_rows.const_data_ptr<NodeId>(),
                       rows.view().ends, listed.loads(), inner_so_far.const_data_ptr<int64_t>(),
                       rows.groups(), moved.edges.by_row.ends.data_ptr<NodeId>(), moved.loads()},
         rows.entries(), rows.ends.device());
  return moved;
}

}  // namespace

GraphView GraphArrays::view() const {
  return {offsets.const_data_ptr<EdgeId>(),
          sources.const_data_ptr<NodeId>(),
          {data_or_null(weights), data_or_null(attributes)},
          degrees.const_data_ptr<int32_t>(),
          data_or_null(inverse_roots)};
}

SubgraphArrays GraphArrays::room_for(int64_t count) const {
  SubgraphArrays room;
  room.edges.by_row.ends = sources.new_empty({count});
  room.edges.known_rows = sources.new_empty({count});
  if (weights.defined() || inverse_roots.defined())
    room.edges.values = sources.new_empty({count}, at::kFloat);
  if (attributes.defined()) room.attributes = attributes.new_empty({count, attributes.size(1)});
  return room;
}

void GraphArrays::describe_nodes(const at::Tensor& ids, SubgraphArrays& batch) const {
  const at::Tensor places = by_place ? at::Tensor() : ids;
  batch.edges.num_columns = ids.size(0);
  batch.degrees = {degrees, places};
  batch.node_ids = user_ids.defined() ? NodeValues{user_ids, places} : NodeValues{ids};
}

Subgraph cut_batch(const GraphArrays& graph, const BatchOutline& batch, SubgraphTraits traits) {
  SubgraphArrays listed = graph.room_for(batch.edges);
  EdgeGroups& rows = listed.edges.by_row;
  rows.offsets = batch.offsets;
  rows.longest = batch.longest;
  graph.describe_nodes(batch.nodes, listed);
  launch(ListEdge{graph.view(), graph.by_place, batch.nodes.const_data_ptr<NodeId>(), rows.groups(),
                  batch.nodes.size(0) - rows.groups(), rows.view().offsets,
                  rows.ends.data_ptr<NodeId>(), listed.edges.known_rows.data_ptr<NodeId>(),
                  listed.loads()},
         batch.edges, batch.nodes.device());
  return subgraph_on_device(with_inner_edges_first(listed), traits);
}

std::vector<Subgraph> cut_layers(SampleArrays sample, bool scales_sums, SubgraphTraits traits) {
  SubgraphArrays& all = sample.all;
  const EdgeGroups& rows = all.edges.by_row;
  all.edges.known_rows = all.edges.rows();
  if (scales_sums) all.sum_scales = divided_by_sizes(rows, all.degrees.as(at::kFloat));

  std::vector<Subgraph> layers;
  for (int64_t hops = std::ssize(sample.reached) - 2; hops >= 0; --hops) {
    const int64_t own = sample.reached[hops];
    const int64_t nodes = sample.reached[hops + 1];
    const int64_t edges = sample.edges_within[hops];
    const SubgraphArrays layer{
        .edges = SparseMatrix{.by_row = EdgeGroups{.offsets = leading(rows.offsets, own + 1),
                                                   .ends = leading(rows.ends, edges),
                                                   .longest = rows.longest},
                              .num_columns = nodes,
                              .values = leading(all.edges.values, edges),
                              .known_rows = leading(all.edges.known_rows, edges)},
        .attributes = leading(all.attributes, edges),
        .sum_scales = leading(all.sum_scales, own),
        .degrees = all.degrees.first(nodes),
        .node_ids = all.node_ids.first(nodes)};
    layers.push_back(subgraph_on_device(with_inner_edges_first(layer), traits));
  }
  return layers;
}

}  // namespace hindsight::device
