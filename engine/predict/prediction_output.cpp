#include <cmath>
#include <cstring>

#include <hindsight/core/error.h>
#include <hindsight/engine/predict/prediction_output.h>
#include <hindsight/io/stored/row_sorter.h>
#include <hindsight/kernels/front.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {

Destinations::Destinations(const ClusteredGraph& graph,
                           const std::optional<std::vector<NodeId>>& nodes)
    : graph_(&graph), all_(!nodes) {
  if (!nodes) return;
  for (const NodeId node : *nodes) rows_.emplace_back(node, std::ssize(rows_));
  std::ranges::sort(rows_);
}

std::vector<NodeId> Destinations::nodes() const {
  std::vector<NodeId> wanted;
  for (NodeId node = 0; node < graph_->num_nodes(); ++node) {
    if (std::ranges::binary_search(rows_, graph_->user_id(node), {}, &Entry::first))
      wanted.push_back(node);
  }
  return wanted;
}

PredictionOutput::PredictionOutput(int64_t rows, int64_t width, int64_t budget)
    : rows_(rows),
      width_(width),
      memory_(std::max(RowSorter::least_memory(rows, 4 * width),
                       std::min(bytes() + (bytes() / 4), budget / 32))) {}

void PredictionOutput::add_to(Workload& work) const {
  work.output_ram_bytes += memory_;
  work.output_disk_bytes += bytes();
  work.output_growth_bytes += std::max<int64_t>(bytes() + (bytes() / 4) - memory_, 0);
}

InferenceOptions::Receiver PredictionOutput::open(const Destinations& destinations,
                                                  const Resources& resources) {
  const Ranks ranks = resources.ranks;
  if (ranks.first())
    sorter_ = std::make_shared<RowSorter>(rows_, 4 * width_, memory_, resources.disk);
  return [this, &destinations, ranks](const Batch& batch, const at::Tensor& result) {
    if (!batch.empty()) check_tensor("predict", "the model's result", result, {kAnySize, width_});
    const at::Tensor rows = result.cpu().contiguous();
    const std::span values(rows.const_data_ptr<float>(), rows.numel());
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      throw Error("the model's output is not finite; scale the features as in training");
    }
    if (!ranks.several()) {
      add(destinations, batch.nodes->own, values);
      return;
    }
    const std::vector<NodeId> nodes = ranks.together().gather_on_first(batch.nodes->own);
    add(destinations, nodes,
        ranks.together().gather_on_first(std::vector(values.begin(), values.end())));
  };
}

void PredictionOutput::add(const Destinations& destinations, std::span<const NodeId> nodes,
                           std::span<const float> values) const {
  for (int64_t i = 0; i < std::ssize(nodes); ++i) {
    destinations.for_each_row(nodes[i], [&](int64_t row) {
      sorter_->add(row, std::as_bytes(values.subspan(i * width_, width_)));
    });
  }
}

}  // namespace hindsight
