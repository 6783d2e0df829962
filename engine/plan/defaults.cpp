#include <algorithm>
#include <cmath>

#include <hindsight/engine/plan/defaults.h>

namespace hindsight {
namespace {

// Small batches need a low rate, unless there are so few that it would get nowhere.
double rate_for(int64_t steps, int64_t training_nodes) {
  const double per_step = static_cast<double>(training_nodes) / static_cast<double>(steps);
  const double thousandths = std::max(5 * std::sqrt(std::min(per_step / 300, 1.0)),
                                      10 / std::sqrt(static_cast<double>(steps)));
  return std::max(std::round(thousandths), 1.0) / 1000;
}

}  // namespace

int64_t usual_batches(int64_t nodes, bool accelerated) {
  constexpr int64_t kLargest = 8192;  // A GPU is idle with fewer.
  const int64_t size = accelerated ? kLargest : std::clamp<int64_t>(nodes / 400, 400, kLargest);
  return std::max(nodes / size, kFewestBatches);
}

int64_t clusters_to_mix(int64_t classes) { return std::clamp<int64_t>(5 * classes / 2, 16, 128); }

int64_t parts_to_mix(int64_t nodes, int64_t classes, bool accelerated) {
  constexpr int64_t kSmallestCluster = 4;
  return std::clamp<int64_t>(nodes / kSmallestCluster, 1,
                             usual_batches(nodes, accelerated) * clusters_to_mix(classes));
}

TrainOptions with_pace(TrainOptions options, int64_t steps, int64_t training_nodes) {
  if (!options.average_weights) options.average_weights = !options.lr && steps >= kManySteps;
  if (!options.lr) options.lr = rate_for(std::max<int64_t>(steps, 1), training_nodes);
  return options;
}

}  // namespace hindsight
