#include <algorithm>
#include <cmath>

#include <hindsight/core/error.h>
#include <hindsight/engine/plan/defaults.h>

namespace hindsight {
namespace {

bool asks_for_sampling(const TrainOptions& options) {
  return !options.sampling.fanout.empty() || options.sampling.replace || options.sampling.induced ||
         options.seeds_per_batch > 0 || options.sample_ahead ||
         options.eval_method == EvalMethod::kSampled;
}

bool asks_for_remedies(const TrainOptions& options) {
  return options.refresh_error > 0 || options.history.gradients == true || options.halo_rate < 1;
}

bool asks_for_clusters(const TrainOptions& options) {
  return options.parts > 0 || options.batch_size > 0 || options.batching || options.unlabeled ||
         asks_for_remedies(options);
}

bool has_few_labels(const Problem& problem) {
  constexpr int64_t kNodesPerLabel = 10;
  return problem.training_nodes * kNodesPerLabel < problem.nodes;
}

// An epoch of sampling costs a few dozen rows for each training node, and one of GAS a few for each
// node of the graph.
Method method_for(const TrainOptions& options, const Problem& problem) {
  constexpr int64_t kLargeGraph = 20'000;
  constexpr int kMostSampledLayers = 4;
  if (asks_for_sampling(options)) return Method::kNeighbor;
  if (asks_for_clusters(options)) return Method::kGas;
  return has_few_labels(problem) && problem.nodes > kLargeGraph &&
                 problem.layers <= kMostSampledLayers
             ? Method::kNeighbor
             : Method::kGas;
}

// With few labels an epoch is short, and a narrow sample costs accuracy that no later one regains.
std::vector<int64_t> fanout_for(std::vector<int64_t> given, const Problem& problem) {
  const int layers = problem.layers;
  if (given.empty()) given = {has_few_labels(problem) && layers <= 3 ? 15 : 5};
  if (given.size() == 1) given.resize(layers, int64_t{given.front()});
  if (std::ssize(given) == layers) return given;
  throw InputError("fanout has {} values, but the model has {} layers; give one, or one for each",
                   given.size(), layers);
}

// Small batches need a low rate, unless there are so few that it would get nowhere.
double rate_for(int64_t steps, int64_t training_nodes) {
  const double per_step = static_cast<double>(training_nodes) / static_cast<double>(steps);
  const double thousandths = std::max(5 * std::sqrt(std::min(per_step / 300, 1.0)),
                                      10 / std::sqrt(static_cast<double>(steps)));
  return std::max(std::round(thousandths), 1.0) / 1000;
}

}  // namespace

TrainOptions with_method(TrainOptions options, const Problem& problem) {
  if (options.method == Method::kAuto) options.method = method_for(options, problem);
  if (options.method == Method::kFull) options.parts = options.batch_size = 1;
  if (options.method != Method::kGas && asks_for_remedies(options)) {
    options.reporter.notice(
        "refresh-error, gradient-histories and halo-rate have no effect unless method is gas");
  }
  if (options.method != Method::kNeighbor) {
    if (asks_for_sampling(options))
      options.reporter.notice("the sampling options have no effect unless method is neighbor");
    return options;
  }
  options.sampling.fanout = fanout_for(options.sampling.fanout, problem);
  if (options.batch_size == 0) options.batch_size = options.seeds_per_batch;
  return options;
}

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
  if (options.unlabeled) return options;
  options.unlabeled = Unlabeled::kKeep;
  // A cluster without labels still has gradients to pass on.
  if (options.method == Method::kGas && options.batching == Batching::kBalanced &&
      options.history.gradients != true) {
    options.unlabeled = options.eval_every == 1 ? Unlabeled::kSkip : Unlabeled::kRefresh;
  }
  return options;
}

}  // namespace hindsight
