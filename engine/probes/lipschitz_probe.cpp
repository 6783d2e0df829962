#include <algorithm>
#include <cmath>
#include <numeric>

#include <ATen/ops/arange.h>
#include <ATen/ops/tensor.h>
#include <torch/csrc/autograd/autograd.h>

#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/probes/lipschitz_probe.h>
#include <hindsight/engine/probes/spectral_norm.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

// The first own nodes, until they and their neighbours fill about a MiB at the widest layer.
BatchNodes probed_nodes(const ScalableGNN& model, const ClusteredGraph& graph) {
  int64_t widest = graph.features->width() +
                   (wiring_of(graph).vectors ? wiring_of(graph).vectors->shape().columns() : 0);
  for (const int64_t width : model.history_widths()) widest = std::max(widest, width);
  std::vector<NodeId> own;
  const auto shard = shard_of(graph);
  for (NodeId node = 0; node < graph.num_nodes() && own.size() < 128; ++node) {
    if (shard->owns(node)) own.push_back(node);
  }
  const EdgeBlock edges = graph.topology->incoming_of(own);
  int64_t kept = 0;
  for (int64_t floats = 0; kept < std::ssize(own) && (kept < 2 || floats < 1 << 18); ++kept)
    floats += widest * (1 + std::ssize(edges.neighbors(kept)));
  own.resize(kept);
  return batch_of(*graph.topology, own);
}

at::Tensor shaped_like(const at::Tensor& like, std::span<const float> values) {
  return at::tensor(at::ArrayRef(values.data(), values.size()))
      .view(like.sizes())
      .to(like.device());
}

std::vector<float> flattened(const at::Tensor& tensor) {
  const at::Tensor plain = tensor.detach().cpu().contiguous();
  const std::span values(plain.const_data_ptr<float>(), plain.numel());
  return {values.begin(), values.end()};
}

Embeddings split_at(int64_t own, const at::Tensor& rows) {
  return {rows.narrow(0, 0, own), rows.narrow(0, own, rows.size(0) - own)};
}

std::optional<double> jacobian_norm(const LayerRunner& runner, int layer, const at::Tensor& input,
                                    Batch& batch) {
  constexpr int kSteps = 10;
  const LayerState before = batch.state;
  const auto apply = [&](const at::Tensor& rows) {
    at::Tensor output = runner.run(layer, split_at(batch.graph.num_own(), rows), batch);
    batch.state = before;
    return output;
  };
  const at::Tensor leaf = input.detach().clone().requires_grad_();
  const at::Tensor output = [&] {
    const at::AutoGradMode gradients(true);
    return apply(leaf);
  }();
  if (!output.requires_grad()) return 0.0;

  // The kernels have no forward derivative, so that product is a central difference.
  const double step = 1e-3 * std::max(input.norm().item<double>(), 1e-3);
  const auto times = [&](std::span<const float> direction) {
    const at::Tensor shift = shaped_like(input, direction).mul_(step);
    return flattened(apply(input.add(shift)).sub(apply(input.sub(shift))).div_(2 * step));
  };
  const auto transposed_times = [&](std::span<const float> weights) {
    const at::Tensor gradient =
        torch::autograd::grad({output}, {leaf}, {shaped_like(output, weights)},
                              /*retain_graph=*/true, /*create_graph=*/false, /*allow_unused=*/true)
            .front();
    return gradient.defined() ? flattened(gradient) : std::vector<float>(input.numel());
  };
  const double norm = spectral_norm({input.numel(), times, transposed_times}, kSteps,
                                    RandomKey().with("lipschitz").with(layer));
  return std::isfinite(norm) ? std::optional(norm) : std::nullopt;
}

}  // namespace

std::vector<std::optional<double>> lipschitz_estimates_of(ScalableGNN& model,
                                                          const EvalSubgraphLoader& loader) {
  const LayerRunner runner(model);
  runner.adopt(loader.options());
  const ModeScope evaluating(model, /*training=*/false);
  const at::NoGradGuard no_gradients;
  std::vector<std::optional<double>> estimates;
  for (Batch& batch : loader.batches(
           1, [&](int64_t) { return probed_nodes(model, *loader.graph()); },
           EvalSubgraphLoader::Contents::kWithFeatures)) {
    if (batch.empty()) return std::vector<std::optional<double>>(model.num_layers());
    const int64_t own = batch.graph.num_own();
    const at::Tensor stand_ins =
        at::arange(batch.graph.num_halo(), at::kLong).remainder(own).to(batch.graph.device());
    const auto probed = [&](int layer, Embeddings x) {
      const bool sparse = x.own_rows().form().is_sparse();
      estimates.push_back(sparse ? std::nullopt : jacobian_norm(runner, layer, x.joined(), batch));
      return x;
    };
    probed(0, batch.x);
    runner.run_through(model.num_layers(), batch, [&](int layer, const at::Tensor& output) {
      return probed(layer + 1, {output, output.index_select(0, stand_ins)});
    });
  }
  return estimates;
}

}  // namespace hindsight
