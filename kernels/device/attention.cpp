#include <ATen/TensorOperators.h>
#include <ATen/ops/leaky_relu.h>

#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/noise.h>

namespace hindsight::device {
namespace {

at::Tensor weigh_ends(EdgeView edges, const at::Tensor& weights, const at::Tensor& x) {
  const PhaseTimer timer(Phase::kAggregation);
  at::Tensor out = x.new_empty({edges.groups, x.size(1)});
  launch(WeighEnds{edges, weights.const_data_ptr<float>(), x.const_data_ptr<float>(),
                   out.data_ptr<float>(), weights.size(1), x.size(1) / weights.size(1)},
         out.numel(), out.device());
  return out;
}

at::Tensor dot_ends(const Subgraph& graph, const at::Tensor& at_sources,
                    const at::Tensor& at_targets, int64_t heads) {
  const PhaseTimer timer(Phase::kAggregation);
  at::Tensor out = at_sources.new_empty({graph.num_edges(), heads});
  launch(DotEnds{edges_by_source(graph, out.device()), edges_by_target(graph, out.device()).ends,
                 at_sources.const_data_ptr<float>(), at_targets.const_data_ptr<float>(),
                 out.data_ptr<float>(), heads, at_sources.size(1) / heads},
         out.numel(), out.device());
  return out;
}

// `x` has the own rows and then the halo's.
at::Tensor weigh_neighbors(const at::Tensor& x, const at::Tensor& weights, const Subgraph& graph) {
  const auto backward = [graph](BackwardPass& pass) {
    const at::Tensor& grad = pass.grad();
    if (pass.wanted(0))
      pass.set(0, weigh_ends(edges_by_source(graph, grad.device()), pass.saved(1), grad));
    if (pass.wanted(1)) pass.set(1, dot_ends(graph, pass.saved(0), grad, pass.saved(1).size(1)));
  };
  return record_backward(weigh_ends(edges_by_target(graph, x.device()), weights, x), {x, weights},
                         {x, weights}, backward);
}

}  // namespace

at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options) {
  const auto score = [](const at::Tensor& rows, const at::Tensor& att) {
    return (rows.unflatten(1, att.sizes()) * att).sum(2);
  };
  const Embeddings as_sources(score(x.own(), att_source), score(x.halo(), att_source));
  const at::Tensor scores =
      gather_sources(as_sources, graph) + gather_targets(score(x.own(), att_target), graph);
  const at::Tensor softmax = edge_softmax(at::leaky_relu(scores, options.negative_slope), graph);
  return weigh_neighbors(x.joined().contiguous(),
                         hindsight::dropout(softmax, options.dropout, options.key).tensor(), graph);
}

}  // namespace hindsight::device
