#include <algorithm>
#include <cmath>

#include <hindsight/engine/plan/defaults.h>

namespace hindsight {
namespace {

// Small batches need a low rate, unless there are so few that it would get nowhere.
double rate_for(int64_t steps, int64_t training_nodes) {
  const double per_step = static_cast<double>(training_nodes) / static_cast<double>(steps);
  const double root = std::sqrt(static_cast<double>(steps));
  const double for_large_batches = std::clamp(40 / root, 5.0, 10.0);
  const double thousandths =
      std::max(for_large_batches * std::sqrt(std::min(per_step / 300, 1.0)), 10 / root);
  return std::max(std::round(thousandths), 1.0) / 1000;
}

}  // namespace

bool is_deep(const ModelSize& model) { return model.history_widths.size() >= 4; }

// A change of the weights crosses a history in about an epoch. A deep model that takes many steps
// meanwhile makes up for what has not arrived yet, overshoots when it does, and diverges.
int64_t usual_batches(const Workload& work) {
  constexpr int64_t kLargest = 8192;  // A GPU is idle with fewer.
  constexpr int64_t kLargestIfDeep = 1 << 16;
  const int64_t nodes = work.graph.nodes;
  const int64_t size =
      work.free_device_bytes ? kLargest : std::clamp<int64_t>(nodes / 200, 800, kLargest);
  const int64_t small = work.free_device_bytes ? 0 : std::min(nodes / 400, kManySteps);
  const int64_t batches = std::max({nodes / size, small, kFewestBatches});
  if (!is_deep(work.model)) return batches;
  const int64_t steady = 48 / std::ssize(work.model.history_widths);
  return std::max({std::min(batches, steady), nodes / kLargestIfDeep, kFewestBatches});
}

int64_t clusters_to_mix(int64_t classes) { return std::clamp<int64_t>(5 * classes / 2, 16, 128); }

int64_t parts_to_mix(const Workload& work) {
  constexpr int64_t kSmallestCluster = 8;
  return std::clamp<int64_t>(work.graph.nodes / kSmallestCluster, 1,
                             usual_batches(work) * clusters_to_mix(work.task.strata));
}

TrainOptions with_pace(TrainOptions options, int64_t steps, int64_t training_nodes) {
  if (!options.average_weights) options.average_weights = !options.lr && steps >= kManySteps;
  if (!options.lr) options.lr = rate_for(std::max<int64_t>(steps, 1), training_nodes);
  return options;
}

}  // namespace hindsight
