#include <ATen/TensorOperators.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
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

}  // namespace

at::Tensor aggregate(const at::Tensor& own, const at::Tensor& halo, const Subgraph& graph,
                     const AggregateOptions& options) {
  const at::Tensor out = reduce_neighbors({own.contiguous(), halo.contiguous()}, graph, options);
  return options.self_weight.defined() ? out.addcmul(own, options.self_weight.flatten()) : out;
}

}  // namespace hindsight::device
