#include <map>
#include <mutex>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/profile.h>
#include <hindsight/engine/batch_assembler.h>
#include <hindsight/engine/batch_pass.h>
#include <hindsight/engine/batch_upload.h>
#include <hindsight/engine/embedding_table.h>
#include <hindsight/engine/loader.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/runtime/gpu.h>
#include <hindsight/runtime/prefetcher.h>

namespace hindsight {
namespace {

LoaderOptions unshuffled(LoaderOptions options) {
  options.batching = Batching::kInOrder;
  return options;
}

PlanOptions plan_options(const LoaderOptions& options) {
  if (options.prefetch.value_or(0) < 0) {
    throw InputError("prefetch must not be negative, got {}", options.prefetch.value_or(0));
  }
  return {options.batch_size, options.batching, options.seed};
}

}  // namespace

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options)
    : options_(options),
      uploader_(options.accelerator ? std::make_shared<Uploader>(options.accelerator) : nullptr),
      assembler_(std::make_shared<BatchAssembler>(std::move(graph), options.edges)),
      plan_(std::make_shared<BatchPlan>(*assembler_->graph()->topology,
                                        assembler_->graph()->clusters, plan_options(options))) {}

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options, const BatchPlan& plan)
    : options_(options),
      uploader_(options.accelerator ? std::make_shared<Uploader>(options.accelerator) : nullptr),
      assembler_(std::make_shared<BatchAssembler>(std::move(graph), options.edges)),
      plan_(std::make_shared<BatchPlan>(plan.with(plan_options(options)))) {
  if (plan.clusters().offsets != assembler_->graph()->clusters.offsets) {
    throw InputError("SubgraphLoader: the plan has other clusters than the graph");
  }
}

const std::shared_ptr<const ClusteredGraph>& SubgraphLoader::graph() const {
  return assembler_->graph();
}

at::Device SubgraphLoader::device() const {
  return device::tensor_device(options_.accelerator.get());
}

SubgraphLoader SubgraphLoader::rebatched(int64_t batch_size, Batching batching) const {
  SubgraphLoader loader = *this;
  loader.options_.batch_size = batch_size;
  loader.options_.batching = batching;
  loader.plan_ = std::make_shared<BatchPlan>(plan_->with({batch_size, batching, options_.seed}));
  return loader;
}

BatchRange SubgraphLoader::epoch(int64_t number) const {
  return batches(RandomKey(options_.seed).with("steps").with(number), plan_->num_batches(),
                 [assembler = assembler_, pass = BatchPass(plan_, number),
                  uploaded = uploader_ != nullptr](int64_t index) mutable {
                   BatchStructure structure = assembler->structure(pass.nodes(index));
                   HostBatch host =
                       assembler->fetch(std::move(structure), true, pass.ahead_of(index));
                   if (uploaded) host.blocks = blocks_for_training(host.structure.graph);
                   return host;
                 });
}

BatchRange SubgraphLoader::batches(RandomKey key, int64_t count,
                                   std::function<HostBatch(int64_t)> make) const {
  const int64_t ahead =
      options_.prefetch.value_or(uploader_ || available_cores() > thread_count() ? 1 : 0);
  auto prefetcher = std::make_shared<Prefetcher<HostBatch>>(count, ahead, std::move(make));
  const auto uploads =
      uploader_ ? std::make_shared<UploadsAhead>(uploader_, options_.aggregation) : nullptr;
  return BatchRange([assembler = assembler_, prefetcher, uploads, key, index = 0]() mutable {
    const PhaseTimer timer(Phase::kAssembly);
    const TraceRange trace("next batch");
    const auto next = [&]() -> OutboundBatch {
      std::optional<HostBatch> host = prefetcher->next();
      if (!host) return {};
      return {.blocks = host->blocks,
              .batch = assembler->finish(*std::move(host), key.with(index++))};
    };
    std::unique_ptr<Batch> batch = uploads ? uploads->take(next) : next().batch;
    // No sooner, since the batch before may have changed these rows.
    if (batch && batch->learned.ids) batch->source->table->complete(*batch);
    return batch;
  });
}

class EvalSubgraphLoader::Cache {
 public:
  explicit Cache(const SubgraphLoader& loader)
      : assembler_(loader.assembler_), room_(loader.options().kept_bytes), pass_(loader.plan_, 0) {}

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
  return loader_.batches(RandomKey(options().seed).with("inference"), plan().num_batches(),
                         [cache = cache_, pass = cache_->pass(), contents](int64_t index) mutable {
                           return cache->batch(pass, index, contents == Contents::kWithFeatures);
                         });
}

BatchRange EvalSubgraphLoader::batches(int64_t count, std::function<BatchNodes(int64_t)> nodes_of,
                                       Contents contents) const {
  return loader_.batches(
      RandomKey(options().seed).with("inference"), count,
      [assembler = loader_.assembler_, nodes_of = std::move(nodes_of), contents](int64_t index) {
        return assembler->fetch(
            assembler->structure(std::make_shared<const BatchNodes>(nodes_of(index))),
            contents == Contents::kWithFeatures);
      });
}

}  // namespace hindsight
