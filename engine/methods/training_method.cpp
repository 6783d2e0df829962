#include <utility>

#include <hindsight/engine/methods/training_method.h>

namespace hindsight {

namespace {

// An epoch of sampling costs a few dozen rows for each training node, and one of GAS a few for each
// node of the graph.
Method usual_method(const TrainOptions& options, const Problem& problem) {
  constexpr int64_t kLargeGraph = 20'000;
  constexpr int kMostSampledLayers = 4;
  if (neighbor_method().asked_for(options)) return Method::kNeighbor;
  const bool asks_for_clusters = options.parts > 0 || options.batch_size > 0 || options.batching ||
                                 options.unlabeled || gas_method().asked_for(options);
  const bool samples_pay = problem.has_few_labels() && problem.nodes > kLargeGraph &&
                           problem.layers <= kMostSampledLayers;
  return samples_pay && !asks_for_clusters ? Method::kNeighbor : Method::kGas;
}

}  // namespace

const TrainingMethod& method_named(Method method) {
  switch (method) {
    case Method::kNeighbor:
      return neighbor_method();
    case Method::kFull:
      return full_batch_method();
    case Method::kGas:
    case Method::kAuto:
      break;
  }
  return gas_method();
}

TrainOptions with_method(TrainOptions options, const Problem& problem) {
  if (options.method == Method::kAuto) options.method = usual_method(options, problem);
  const TrainingMethod& chosen = method_named(options.method);
  for (const TrainingMethod* other : {&gas_method(), &neighbor_method()}) {
    if (other != &chosen && other->asked_for(options))
      options.reporter.notice(other->unused_notice());
  }
  return chosen.with_defaults(std::move(options), problem);
}

}  // namespace hindsight
