#include <ATen/ATen.h>

#include <hindsight/engine/loss.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {
namespace {

// For each class, the share of training nodes that do not have it.
std::vector<double> balancing_weights(const ClusteredGraph& graph) {
  const Labels& labels = graph.labels;
  std::vector<double> weights(labels.num_classes);
  for (const NodeId node : graph.splits.train) {
    for (int64_t c = 0; c < labels.width(); ++c) {
      const int32_t value = labels.values[(node * labels.width()) + c];
      weights[labels.multi_label ? c : value] += labels.multi_label ? value : 1;
    }
  }
  for (double& weight : weights)
    weight = 1 - (weight / static_cast<double>(graph.splits.train.size()));
  return weights;
}

at::Tensor weighted_cross_entropy(const at::Tensor& scores, const at::Tensor& labels,
                                  const at::Tensor& weights) {
  // Clamped, because every label of a batch may have weight zero.
  const at::Tensor total = weights.index_select(0, labels).sum().clamp_min(1e-30);
  return at::cross_entropy_loss(scores, labels, weights, at::Reduction::Sum) / total;
}

at::Tensor class_weights_of(const TrainOptions& options, const ClusteredGraph& graph) {
  const std::vector<double> values =
      options.balance_classes ? balancing_weights(graph) : options.class_weights;
  if (values.empty()) return {};
  return at::tensor(values).to(device::tensor_device(options.accelerator.get()), at::kFloat);
}

}  // namespace

at::Tensor weights_in_mean(const TrainOptions& options, const ClusteredGraph& graph) {
  return options.loss || graph.labels.multi_label ? at::Tensor() : class_weights_of(options, graph);
}

Loss make_loss(const TrainOptions& options, const ClusteredGraph& graph) {
  if (options.loss) return options.loss;
  const bool multi_label = graph.labels.multi_label;
  const bool balanced = options.balance_classes;
  const at::Tensor weights = class_weights_of(options, graph);

  return [=](const at::Tensor& scores, const at::Tensor& labels) {
    if (multi_label) {
      // Each class is a two-way problem of its own, whose other side has the remaining weight.
      return at::binary_cross_entropy_with_logits(
          scores, labels, balanced ? at::where(labels > 0, weights, 1 - weights) : weights);
    }
    return weights.defined() ? weighted_cross_entropy(scores, labels, weights)
                             : at::cross_entropy_loss(scores, labels);
  };
}

}  // namespace hindsight
