#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/device/step_keys.h>
#include <hindsight/kernels/device/subgraph_arrays.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight::device {

Subgraph drop_edges(const Subgraph& graph, float probability, RandomKey key) {
  const SubgraphArrays& all = graph.blocks().arrays(graph.device());
  const SparseMatrix& edges = all.edges;
  const at::Tensor targets = edges.rows();
  const at::Tensor marks = targets.new_empty(targets.sizes(), at::kLong);
  const at::Tensor weights =
      edges.values.defined() ? edges.values.new_empty(targets.sizes()) : at::Tensor();
  launch(DropEdge{edges.by_row.view().ends, targets.const_data_ptr<NodeId>(),
                  data_or_null(edges.values), data_or_null(weights), marks.data_ptr<int64_t>(),
                  probability, key},
         graph.num_edges(), graph.device());

  const at::Tensor places = marks.nonzero().flatten();
  const auto kept = [&](const at::Tensor& per_edge) {
    return per_edge.defined() ? per_edge.index_select(0, places) : per_edge;
  };
  SubgraphArrays left = all;
  left.edges = SparseMatrix{
      .by_row = EdgeGroups{.ends = kept(edges.by_row.ends), .longest = edges.by_row.longest},
      .num_columns = edges.num_columns,
      .values = kept(weights),
      .known_rows = kept(targets)};
  left.edges.by_row.offsets = offsets_of(left.edges.known_rows, graph.num_own());
  left.attributes = kept(all.attributes);

  SubgraphTraits traits = graph.blocks().traits();
  traits.symmetric = false;
  return subgraph_on_device(std::move(left), traits);
}

SparseMatrix dropout(SparseMatrix x, float probability, RandomKey key) {
  x.known_rows = x.rows();
  const at::Tensor values = x.known_rows.new_empty(x.known_rows.sizes(), at::kFloat);
  launch(
      SparseDropout{x.known_rows.const_data_ptr<NodeId>(), x.by_row.view().ends,
                    data_or_null(x.values), values.data_ptr<float>(), dropping({probability, key})},
      values.numel(), values.device());
  x.values = values;
  return x;
}

at::Tensor add_noise(const at::Tensor& x, float deviation, RandomKey key) {
  at::Tensor out = x.new_empty(x.sizes());
  const AddNoise noise{x.const_data_ptr<float>(), out.data_ptr<float>(), x.size(1), deviation,
                       slot_of(key)};
  launch(noise, x.size(0) * noise.pairs(), x.device());
  return out;
}

}  // namespace hindsight::device
