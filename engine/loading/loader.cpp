
#include <hindsight/core/error.h>
#include <hindsight/engine/loading/batch_source.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {

namespace {

LoaderOptions unshuffled(LoaderOptions options) {
  options.batching = Batching::kInOrder;
  options.unlabeled = Unlabeled::kKeep;
  options.halo_rate = 1;
  return options;
}

}  // namespace

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options)
    : options_(options), source_(batch_source(std::move(graph), options)) {
  group_like(ClusterBatches(*this->graph()->topology, this->graph()->clusters, {}));
}

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options, const ClusterBatches& grouping)
    : options_(options), source_(batch_source(std::move(graph), options)) {
  group_like(grouping);
}

void SubgraphLoader::group_like(const ClusterBatches& grouping) {
  require_range("halo-rate", options_.halo_rate, 0.0, 1.0);
  GroupingOptions groups{.batch_size = options_.batch_size,
                         .batching = options_.batching,
                         .seed = options_.seed,
                         .unlabeled = options_.unlabeled,
                         .reach = options_.reach};
  if (groups.batching == Batching::kBalanced || groups.unlabeled != Unlabeled::kKeep) {
    const auto task = task_of(*graph());
    groups.labels = std::make_shared<const ClusterLabels>(ClusterLabels::of(
        graph()->clusters, task->training_seeds(*graph()), task->strata(*graph())));
  }
  grouping_ = std::make_shared<ClusterBatches>(grouping.with(groups));
}

const std::shared_ptr<const ClusteredGraph>& SubgraphLoader::graph() const {
  return source_->graph();
}

int64_t SubgraphLoader::num_batches() const { return grouping_->num_batches(); }

at::Device SubgraphLoader::device() const {
  return device::tensor_device(options_.accelerator.get());
}

SubgraphLoader SubgraphLoader::rebatched(int64_t batch_size, Batching batching) const {
  SubgraphLoader loader = *this;
  loader.options_.batch_size = batch_size;
  loader.options_.batching = batching;
  if (batching == Batching::kInOrder) loader.options_ = unshuffled(loader.options_);
  loader.group_like(*grouping_);
  return loader;
}

BatchRange SubgraphLoader::epoch(int64_t number) const {
  return source_->batches(ClusterPass{.key = RandomKey(options_.seed).with("steps").with(number),
                                      .groups = std::make_shared<BatchPass>(grouping_, number),
                                      .trains = true,
                                      .recurs = !redraws_groups(options_.batching),
                                      .halo_rate = options_.halo_rate});
}

EvalSubgraphLoader::EvalSubgraphLoader(const SubgraphLoader& training, int64_t batch_size)
    : loader_(training.rebatched(batch_size > 0 ? batch_size : training.options().batch_size,
                                 Batching::kInOrder)),
      pass_(std::make_shared<BatchPass>(std::make_shared<const ClusterBatches>(grouping()), 0)) {}

EvalSubgraphLoader::EvalSubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                                       LoaderOptions options)
    : EvalSubgraphLoader(SubgraphLoader(std::move(graph), unshuffled(std::move(options)))) {}

BatchRange EvalSubgraphLoader::batches(Contents contents) const {
  return loader_.source()->batches(
      ClusterPass{.key = RandomKey(options().seed).with("inference"),
                  .groups = pass_,
                  .recurs = true,
                  .with_features = contents == Contents::kWithFeatures});
}

BatchRange EvalSubgraphLoader::batches(int64_t count, std::function<BatchNodes(int64_t)> nodes_of,
                                       Contents contents) const {
  return loader_.source()->batches(
      ListedPass{.key = RandomKey(options().seed).with("inference"),
                 .count = count,
                 .nodes = std::move(nodes_of),
                 .with_features = contents == Contents::kWithFeatures});
}

}  // namespace hindsight
