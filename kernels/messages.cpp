#include <ATen/TensorOperators.h>

#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/sums.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

at::Tensor summed_messages(const device::EdgeGroups& edges, const at::Tensor& messages) {
  if (!messages.is_cpu()) return device::sum_groups(edges, device::rows_at_edges(messages));
  at::Tensor out = messages.new_empty({edges.groups(), messages.size(1)});
  cpu::sum_messages(edges.view(), matrix_of(messages), matrix_of(out));
  return out;
}

at::Tensor spread_to_edges(const Subgraph& graph, const at::Tensor& rows,
                           const at::Tensor& winners = {}) {
  const device::EdgeGroups& edges = edges_by_target(graph, rows.device());
  at::Tensor out = rows.new_empty({graph.num_edges(), rows.size(1)});
  if (rows.is_cpu()) {
    cpu::spread_rows(edges.view(), matrix_of(rows), winners_of(winners), matrix_of(out));
  } else {
    device::launch_fold(device::SpreadRows{{},
                                           rows.const_data_ptr<float>(),
                                           winners_of(winners).data,
                                           out.data_ptr<float>(),
                                           out.size(1)},
                        edges, out.size(1));
  }
  return out;
}

at::Tensor extreme_messages(const at::Tensor& messages, const Subgraph& graph, float sign) {
  const device::EdgeGroups& edges = edges_by_target(graph, messages.device());
  at::Tensor out = messages.new_empty({graph.num_own(), messages.size(1)});
  const at::Tensor winners = out.new_empty(out.sizes(), at::kInt);
  if (messages.is_cpu()) {
    cpu::pick_messages(edges.view(), matrix_of(messages),
                       {sign, matrix_of(out), winners_of(winners)});
  } else {
    device::pick_in_groups(edges, device::rows_at_edges(messages), sign, out, winners);
  }
  return record_backward(std::move(out), {messages}, {winners}, [graph](BackwardPass& pass) {
    pass.set(0, spread_to_edges(graph, pass.grad(), pass.saved(0)));
  });
}

at::Tensor softmax_gradient(const Subgraph& graph, const at::Tensor& softmax,
                            const at::Tensor& grad) {
  const device::EdgeGroups& edges = edges_by_target(graph, grad.device());
  const at::Tensor means =
      device::sum_groups(edges, device::rows_at_edges(grad), {.weights = softmax});
  at::Tensor out = grad.new_empty(grad.sizes());
  device::launch_fold(device::SpreadSoftmaxGradient{{},
                                                    softmax.const_data_ptr<float>(),
                                                    grad.const_data_ptr<float>(),
                                                    means.const_data_ptr<float>(),
                                                    out.data_ptr<float>(),
                                                    grad.size(1)},
                      edges, grad.size(1));
  return out;
}

}  // namespace

at::Tensor gather_sources(const Embeddings& x, const Subgraph& graph) {
  const NodeInput input("gather_sources", x, graph);
  at::Tensor out = input.own.values.new_empty({graph.num_edges(), x.width()});
  if (device::applies("gather_sources", {input.own.values, input.halo.values})) {
    const at::NoGradGuard no_gradients;
    device::move_rows(x.joined().contiguous(), edges_by_target(graph, out.device()).ends, out, {});
  } else {
    cpu::copy_sources(edges_by_target(graph).view(), input.rows(), matrix_of(out));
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
  const device::EdgeGroups& edges = edges_by_target(graph, input.device());
  at::Tensor sum = record_backward(
      summed_messages(edges, input), {input}, {},
      [graph](BackwardPass& pass) { pass.set(0, spread_to_edges(graph, pass.grad())); });
  return reduce == Reduce::kSum ? sum : sum / edges.offsets.diff().clamp_min(1).unsqueeze(1);
}

at::Tensor edge_softmax(const at::Tensor& scores, const Subgraph& graph) {
  const PhaseTimer timer(Phase::kAggregation);
  const at::Tensor input =
      checked("edge_softmax", "scores", widened(scores), {graph.num_edges(), kAnySize});
  const at::Tensor softmax = input.new_empty(input.sizes());
  const int64_t heads = input.size(1);
  const device::EdgeGroups& edges = edges_by_target(graph, input.device());
  const at::Tensor totals = input.new_empty({graph.num_own(), heads, 2});
  auto* states = static_cast<device::SoftmaxTotals::State*>(totals.data_ptr());
  device::launch_fold(device::SoftmaxTotals{input.const_data_ptr<float>(), states, heads}, edges,
                      heads);
  device::launch_fold(
      device::SpreadSoftmax{
          {}, input.const_data_ptr<float>(), states, softmax.data_ptr<float>(), heads},
      edges, heads);
  // An alias is saved, since saving the output itself would make a cycle of references.
  return record_backward(softmax, {input}, {softmax.detach()}, [graph](BackwardPass& pass) {
    pass.set(0, softmax_gradient(graph, pass.saved(0), pass.grad()));
  });
}

}  // namespace hindsight
