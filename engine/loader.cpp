#include <map>
#include <mutex>

#include <hindsight/core/error.h>
#include <hindsight/core/halo_sampling.h>
#include <hindsight/engine/batch_pass.h>
#include <hindsight/engine/batch_stream.h>
#include <hindsight/engine/batch_upload.h>
#include <hindsight/engine/loader.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {
namespace {

LoaderOptions unshuffled(LoaderOptions options) {
  options.batching = Batching::kInOrder;
  options.unlabeled = Unlabeled::kKeep;
  options.halo_rate = 1;
  return options;
}

// Such a pass has no schedule, since that names whole halos.
HostBatch with_part_of_halo(BatchAssembler& assembler, BatchPass& pass, int64_t index, double rate,
                            RandomKey key) {
  const auto kept = [&](int64_t batch) -> std::shared_ptr<const BatchNodes> {
    const auto all = pass.nodes(batch);
    if (!all) return nullptr;
    return std::make_shared<const BatchNodes>(with_sampled_halo(*all, rate, key.with(batch)));
  };
  BatchStructure structure = assembler.structure(*pass.nodes(index), kept(index), rate);
  return assembler.fetch(std::move(structure), true, {.next = kept(index + 1)});
}

}  // namespace

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options)
    : options_(options),
      stream_(std::make_shared<BatchStream>(std::move(graph), options)),
      plan_(std::make_shared<BatchPlan>(*this->graph()->topology, this->graph()->clusters,
                                        plan_options())) {}

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options, const BatchPlan& plan)
    : options_(options), stream_(std::make_shared<BatchStream>(std::move(graph), options)) {
  if (plan.clusters().offsets != this->graph()->clusters.offsets) {
    throw InputError("SubgraphLoader: the plan has other clusters than the graph");
  }
  plan_ = std::make_shared<BatchPlan>(plan.with(plan_options()));
}

PlanOptions SubgraphLoader::plan_options() const {
  require_range("halo-rate", options_.halo_rate, 0.0, 1.0);
  PlanOptions plan{.batch_size = options_.batch_size,
                   .batching = options_.batching,
                   .seed = options_.seed,
                   .unlabeled = options_.unlabeled,
                   .reach = options_.reach};
  if (plan.batching == Batching::kBalanced || plan.unlabeled != Unlabeled::kKeep) {
    const Labels& labels = graph()->labels;
    plan.labels = std::make_shared<const ClusterLabels>(
        ClusterLabels::of(graph()->clusters, graph()->splits.train,
                          labels.multi_label ? std::span<const int32_t>() : labels.values));
  }
  return plan;
}

const std::shared_ptr<const ClusteredGraph>& SubgraphLoader::graph() const {
  return stream_->assembler->graph();
}

int64_t SubgraphLoader::num_batches() const { return plan_->num_batches(); }

at::Device SubgraphLoader::device() const {
  return device::tensor_device(options_.accelerator.get());
}

SubgraphLoader SubgraphLoader::rebatched(int64_t batch_size, Batching batching) const {
  SubgraphLoader loader = *this;
  loader.options_.batch_size = batch_size;
  loader.options_.batching = batching;
  if (batching == Batching::kInOrder) loader.options_ = unshuffled(loader.options_);
  loader.plan_ = std::make_shared<BatchPlan>(plan_->with(loader.plan_options()));
  return loader;
}

BatchRange SubgraphLoader::epoch(int64_t number) const {
  const RandomKey key = RandomKey(options_.seed).with("steps").with(number);
  const auto make = [stream = stream_, pass = BatchPass(plan_, number), rate = options_.halo_rate,
                     key](int64_t index) mutable {
    BatchAssembler& assembler = *stream->assembler;
    HostBatch host = [&] {
      if (rate < 1) return with_part_of_halo(assembler, pass, index, rate, key.with("halo"));
      BatchStructure structure = assembler.structure(pass.nodes(index));
      return assembler.fetch(std::move(structure), true, pass.ahead_of(index));
    }();
    if (stream->uploader) host.blocks = blocks_for_training(host.structure.graph);
    return host;
  };
  return stream_->run(key, plan_->num_batches(), make);
}

class EvalSubgraphLoader::Cache {
 public:
  explicit Cache(const SubgraphLoader& loader)
      : assembler_(loader.stream_->assembler),
        room_(loader.options().kept_bytes),
        pass_(loader.plan_, 0) {}

  // Every pass is the same, so that one schedule serves all layers.
  BatchPass pass() const { return pass_; }

  HostBatch batch(BatchPass& pass, int64_t index, bool with_features) {
    BatchStructure made = structure(pass, index);
    return assembler_->fetch(std::move(made), with_features, pass.ahead_of(index));
  }

 private:
  BatchStructure structure(BatchPass& pass, int64_t index) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = kept_.find(index); found != kept_.end()) return found->second;
    BatchStructure made = assembler_->structure(pass.nodes(index));
    const Subgraph& graph = made.graph;
    const int64_t bytes = (graph.num_edges() * (graph.adjacency().inner.values.empty() ? 4 : 8)) +
                          (graph.num_own() * 32) + (graph.num_halo() * 12) +
                          (4 * std::ssize(graph.adjacency().attributes.values));
    if (bytes <= room_) {
      kept_.emplace(index, made);
      room_ -= bytes;
    }
    return made;
  }

  std::shared_ptr<BatchAssembler> assembler_;
  int64_t room_;
  BatchPass pass_;
  std::mutex mutex_;
  std::map<int64_t, BatchStructure> kept_;
};

EvalSubgraphLoader::EvalSubgraphLoader(const SubgraphLoader& training)
    : loader_(training.rebatched(training.options().batch_size, Batching::kInOrder)),
      cache_(std::make_shared<Cache>(loader_)) {}

EvalSubgraphLoader::EvalSubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                                       LoaderOptions options)
    : loader_(std::move(graph), unshuffled(std::move(options))),
      cache_(std::make_shared<Cache>(loader_)) {}

BatchRange EvalSubgraphLoader::batches(Contents contents) const {
  return loader_.stream_->run(
      RandomKey(options().seed).with("inference"), plan().num_batches(),
      [cache = cache_, pass = cache_->pass(), contents](int64_t index) mutable {
        return cache->batch(pass, index, contents == Contents::kWithFeatures);
      });
}

BatchRange EvalSubgraphLoader::batches(int64_t count, std::function<BatchNodes(int64_t)> nodes_of,
                                       Contents contents) const {
  return loader_.stream_->run(
      RandomKey(options().seed).with("inference"), count,
      [assembler = loader_.stream_->assembler, nodes_of = std::move(nodes_of),
       contents](int64_t index) {
        return assembler->fetch(
            assembler->structure(std::make_shared<const BatchNodes>(nodes_of(index))),
            contents == Contents::kWithFeatures);
      });
}

}  // namespace hindsight
