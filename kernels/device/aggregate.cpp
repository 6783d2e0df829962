#include <ATen/TensorOperators.h>
#include <ATen/ops/leaky_relu.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight::device {
namespace {

using Block = SubgraphBlocks::Block;

// It promises nothing for repeated entries, and its 32-bit offsets need room to spare.
bool suits_cusparse(const Subgraph& graph, const DeviceCsr& edges) {
  if (!graph.blocks().adjacency().distinct || edges.num_entries() > int64_t{1} << 30) return false;
  return graph.blocks().gpu_aggregation() == GpuAggregation::kCusparse ||
         (graph.blocks().gpu_aggregation() == GpuAggregation::kDeterministic &&
          gpu_library_can_be_deterministic());
}

void add_product(const Subgraph& graph, Block block, bool weighted, const at::Tensor& x,
                 const at::Tensor& out) {
  const PhaseTimer timer(Phase::kAggregation);
  const DeviceCsr& edges = graph.blocks().device_block(block, x.device());
  if (edges.num_entries() == 0 || out.numel() == 0) return;
  if (x.is_cuda() && suits_cusparse(graph, edges)) {
    // A view may start anywhere, and cuSPARSE before 12.7 assumes 16 bytes.
    const bool aligned = reinterpret_cast<uintptr_t>(x.const_data_ptr()) % 16 == 0;
    add_product_on_gpu(edges, weighted && edges.has_values(),
                       graph.blocks().gpu_aggregation() == GpuAggregation::kDeterministic,
                       aligned ? x : x.detach().clone(), out);
    return;
  }
  launch(AddNeighbors{edges.view(weighted), x.const_data_ptr<float>(), out.data_ptr<float>(),
                      x.size(1)},
         out.numel(), x.device());
}

// One of a layer's two inputs: its edges, their reverses, and its nodes.
struct Side {
  Block block;
  Block reversed;
  NodeId first;
  int64_t rows;
};

std::array<Side, 2> sides_of(const Subgraph& graph) {
  return {Side{Block::kInner, Block::kInnerTransposed, 0, graph.num_own()},
          Side{Block::kOuter, Block::kOuterTransposed, static_cast<NodeId>(graph.num_own()),
               graph.num_halo()}};
}

at::Tensor sum_neighbors(const std::vector<at::Tensor>& x, const Subgraph& graph, bool weighted) {
  at::Tensor out = x[0].new_zeros(x[0].sizes());
  for (size_t i = 0; i < 2; ++i)
    add_product(graph, sides_of(graph).at(i).block, weighted, x[i], out);
  return record_backward(std::move(out), x, {}, [graph, weighted](BackwardPass& pass) {
    for (size_t i = 0; i < 2; ++i) {
      if (!pass.wanted(i)) continue;
      const Side side = sides_of(graph).at(i);
      pass.set(i, pass.grad().new_zeros({side.rows, pass.grad().size(1)}));
      add_product(graph, side.reversed, weighted, pass.grad(), pass.get(i));
    }
  });
}

void credit_winners(const Subgraph& graph, BackwardPass& pass) {
  const PhaseTimer timer(Phase::kAggregation);
  const at::Tensor& grad = pass.grad();
  for (size_t i = 0; i < 2; ++i) {
    if (!pass.wanted(i)) continue;
    const Side side = sides_of(graph).at(i);
    const at::Tensor out = grad.new_empty({side.rows, grad.size(1)});
    launch(
        CreditWinners{graph.blocks().device_block(side.reversed, grad.device()).view(), side.first,
                      grad.const_data_ptr<float>(), pass.saved(0).const_data_ptr<NodeId>(),
                      out.data_ptr<float>(), grad.size(1)},
        out.numel(), grad.device());
    pass.set(i, out);
  }
}

at::Tensor pick_neighbors(const std::vector<at::Tensor>& x, const Subgraph& graph, float sign) {
  const PhaseTimer timer(Phase::kAggregation);
  at::Tensor out = x[0].new_zeros(x[0].sizes());
  const at::Tensor winners = out.new_full(out.sizes(), -1, at::kInt);
  for (size_t i = 0; i < 2; ++i) {
    const Side side = sides_of(graph).at(i);
    launch(PickNeighbors{graph.blocks().device_block(side.block, out.device()).view(), side.first,
                         x[i].const_data_ptr<float>(), sign, out.data_ptr<float>(),
                         winners.data_ptr<NodeId>(), out.size(1)},
           out.numel(), out.device());
  }
  return record_backward(std::move(out), x, {winners},
                         [graph](BackwardPass& pass) { credit_winners(graph, pass); });
}

at::Tensor reduce_neighbors(const std::vector<at::Tensor>& x, const Subgraph& graph,
                            const AggregateOptions& options) {
  if (options.reduce == Reduce::kMax) return pick_neighbors(x, graph, 1);
  if (options.reduce == Reduce::kMin) return pick_neighbors(x, graph, -1);
  at::Tensor sum = sum_neighbors(x, graph, options.weighted);
  if (options.reduce == Reduce::kSum) return sum;
  const at::Tensor offsets = graph.blocks().device_block(Block::kInner, sum.device()).offsets +
                             graph.blocks().device_block(Block::kOuter, sum.device()).offsets;
  return sum / offsets.diff().clamp_min(1).unsqueeze(1);
}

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

at::Tensor aggregate(const at::Tensor& own, const at::Tensor& halo, const Subgraph& graph,
                     const AggregateOptions& options) {
  const at::Tensor out = reduce_neighbors({own.contiguous(), halo.contiguous()}, graph, options);
  return options.self_weight.defined() ? out.addcmul(own, options.self_weight.flatten()) : out;
}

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
