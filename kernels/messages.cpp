#include <ATen/TensorOperators.h>

#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/device_csr.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

at::Tensor summed_messages(EdgeView edges, const at::Tensor& messages) {
  at::Tensor out = messages.new_empty({edges.groups, messages.size(1)});
  if (messages.is_cpu()) {
    cpu::sum_messages(edges, matrix_of(messages), matrix_of(out));
  } else {
    device::launch(device::SumMessages{edges, messages.const_data_ptr<float>(),
                                       out.data_ptr<float>(), out.size(1)},
                   out.numel(), out.device());
  }
  return out;
}

at::Tensor spread_to_edges(const Subgraph& graph, const at::Tensor& rows,
                           const at::Tensor& winners = {}) {
  const EdgeView edges = edges_by_target(graph, rows.device());
  at::Tensor out = rows.new_empty({graph.num_edges(), rows.size(1)});
  if (rows.is_cpu()) {
    cpu::spread_rows(edges, matrix_of(rows), winners_of(winners), matrix_of(out));
  } else {
    device::launch(device::SpreadRows{edges, rows.const_data_ptr<float>(), winners_of(winners).data,
                                      out.data_ptr<float>(), out.size(1)},
                   rows.numel(), out.device());
  }
  return out;
}

at::Tensor extreme_messages(const at::Tensor& messages, const Subgraph& graph, float sign) {
  const EdgeView edges = edges_by_target(graph, messages.device());
  at::Tensor out = messages.new_empty({graph.num_own(), messages.size(1)});
  const at::Tensor winners = out.new_empty(out.sizes(), at::kInt);
  if (messages.is_cpu()) {
    cpu::pick_messages(edges, matrix_of(messages), {sign, matrix_of(out), winners_of(winners)});
  } else {
    device::launch(
        device::PickMessages{edges, messages.const_data_ptr<float>(), sign, out.data_ptr<float>(),
                             winners.data_ptr<int32_t>(), out.size(1)},
        out.numel(), out.device());
  }
  return record_backward(std::move(out), {messages}, {winners}, [graph](BackwardPass& pass) {
    pass.set(0, spread_to_edges(graph, pass.grad(), pass.saved(0)));
  });
}

}  // namespace

at::Tensor gather_sources(const Embeddings& x, const Subgraph& graph) {
  const NodeInput input("gather_sources", x, graph);
  at::Tensor out = input.own.values.new_empty({graph.num_edges(), x.width()});
  if (device::applies("gather_sources", {input.own.values, input.halo.values})) {
    const at::NoGradGuard no_gradients;
    device::move_rows(x.joined().contiguous(),
                      graph.blocks().edges_by(SubgraphBlocks::End::kTarget, out.device()).ends, out,
                      {});
  } else {
    cpu::copy_sources(edges_by_target(graph), input.rows(), matrix_of(out));
  }
  return record_backward(
      std::move(out), {input.own.values, input.halo.values}, {}, [graph](BackwardPass& pass) {
        for (size_t side = 0; side < 2; ++side) {
          if (!pass.wanted(side)) continue;
          pass.set(side,
                   summed_messages(edges_from(graph, side, pass.grad().device()), pass.grad()));
        }
      });
}

at::Tensor gather_targets(const at::Tensor& own_rows, const Subgraph& graph) {
  const at::Tensor rows = checked("gather_targets", "the rows, one per own node,",
                                  widened(own_rows), {graph.num_own(), kAnySize});
  return record_backward(spread_to_edges(graph, rows), {rows}, {}, [graph](BackwardPass& pass) {
    pass.set(0, summed_messages(edges_by_target(graph, pass.grad().device()), pass.grad()));
  });
}

at::Tensor scatter(const at::Tensor& messages, const Subgraph& graph, Reduce reduce) {
  const at::Tensor input = checked("scatter", "the messages, one per edge,", widened(messages),
                                   {graph.num_edges(), kAnySize});
  if (reduce == Reduce::kMax) return extreme_messages(input, graph, 1);
  if (reduce == Reduce::kMin) return extreme_messages(input, graph, -1);
  const device::EdgeGroups& edges =
      graph.blocks().edges_by(SubgraphBlocks::End::kTarget, input.device());
  at::Tensor sum = record_backward(
      summed_messages(edges.view(), input), {input}, {},
      [graph](BackwardPass& pass) { pass.set(0, spread_to_edges(graph, pass.grad())); });
  return reduce == Reduce::kSum ? sum : sum / edges.offsets.diff().clamp_min(1).unsqueeze(1);
}

namespace {

device::EdgeSegments segments_of(const Subgraph& graph, const at::Tensor& per_edge) {
  return {
      graph.blocks().device_block(SubgraphBlocks::Block::kInner, per_edge.device()).view().offsets,
      graph.blocks().device_block(SubgraphBlocks::Block::kOuter, per_edge.device()).view().offsets,
      per_edge.size(1)};
}

}  // namespace

at::Tensor edge_softmax(const at::Tensor& scores, const Subgraph& graph) {
  const PhaseTimer timer(Phase::kAggregation);
  const at::Tensor input =
      checked("edge_softmax", "scores", widened(scores), {graph.num_edges(), kAnySize});
  const at::Tensor softmax = input.new_empty(input.sizes());
  const int64_t segments = graph.num_own() * input.size(1);
  device::launch(device::Softmax{segments_of(graph, input), input.const_data_ptr<float>(),
                                 softmax.data_ptr<float>()},
                 segments, input.device());
  // An alias is saved, since saving the output itself would make a cycle of references.
  return record_backward(
      softmax, {input}, {softmax.detach()}, [graph, segments](BackwardPass& pass) {
        const at::Tensor& grad = pass.grad();
        pass.set(0, grad.new_empty(grad.sizes()));
        device::launch(
            device::SoftmaxGradient{segments_of(graph, grad), pass.saved(0).const_data_ptr<float>(),
                                    grad.const_data_ptr<float>(), pass.get(0).data_ptr<float>()},
            segments, grad.device());
      });
}

}  // namespace hindsight
