#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/device_csr.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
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
