#include <hindsight/core/error.h>
#include <hindsight/core/halo_sampling.h>
#include <hindsight/engine/loading/batch_pass.h>
#include <hindsight/engine/loading/host_batches.h>
#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/engine/loading/kept_batches.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/kernels/device/tensors.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

LoaderOptions unshuffled(LoaderOptions options) {
  options.batching = Batching::kInOrder;
  options.unlabeled = Unlabeled::kKeep;
  options.halo_rate = 1;
  return options;
}

// The halos of an epoch whose batches read only a part of theirs.
struct PartialHalos {
  std::shared_ptr<BatchPass> pass;
  double rate;
  RandomKey key;

  std::shared_ptr<const BatchNodes> nodes(int64_t index) const {
    const auto all = pass->nodes(index);
    if (!all) return nullptr;
    return std::make_shared<const BatchNodes>(with_sampled_halo(*all, rate, key.with(index)));
  }
};

}  // namespace

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options)
    : options_(options),
      stream_(std::make_shared<BatchStream>(std::move(graph), options)),
      plan_(std::make_shared<ClusterBatches>(*this->graph()->topology, this->graph()->clusters,
                                             plan_options())),
      kept_(std::make_shared<KeptBatches>(stream_->assembler, options)) {}

SubgraphLoader::SubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options, const ClusterBatches& plan)
    : options_(options),
      stream_(std::make_shared<BatchStream>(std::move(graph), options)),
      kept_(std::make_shared<KeptBatches>(stream_->assembler, options)) {
  if (plan.clusters().offsets != this->graph()->clusters.offsets) {
    throw InputError("SubgraphLoader: the plan has other clusters than the graph");
  }
  plan_ = std::make_shared<ClusterBatches>(plan.with(plan_options()));
}

GroupingOptions SubgraphLoader::plan_options() const {
  require_range("halo-rate", options_.halo_rate, 0.0, 1.0);
  GroupingOptions plan{.batch_size = options_.batch_size,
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
  loader.plan_ = std::make_shared<ClusterBatches>(plan_->with(loader.plan_options()));
  // Training and inference share what is kept only where both use it, on the same batches.
  if (!stream_->uploader || batch_size != options_.batch_size)
    loader.kept_ = std::make_shared<KeptBatches>(stream_->assembler, loader.options_);
  return loader;
}

BatchRange SubgraphLoader::epoch(int64_t number) const {
  const RandomKey key = RandomKey(options_.seed).with("steps").with(number);
  const auto pass = std::make_shared<BatchPass>(plan_, number);
  const PartialHalos halos{pass, options_.halo_rate, key.with("halo")};
  const bool uploads = stream_->uploader != nullptr;
  // Assembly is what an accelerator waits for. The CPU has better uses for the memory.
  const auto kept = uploads && !redraws_groups(options_.batching) ? kept_ : nullptr;

  const auto assemble = [assembler = stream_->assembler, pass, halos, kept,
                         uploads](int64_t index) {
    const BatchStructure structure = [&] {
      if (halos.rate < 1)
        return assembler->structure(*pass->nodes(index), halos.nodes(index), halos.rate);
      return kept ? kept->structure(*pass, index) : assembler->structure(pass->nodes(index));
    }();
    return std::pair(structure, uploads ? blocks_for_training(structure.graph)
                                        : std::vector<SubgraphBlocks::Block>());
  };
  const auto fetch = [assembler = stream_->assembler, pass, halos](auto assembled, int64_t index) {
    // Partial halos have no schedule, since that names whole ones.
    HostBatch host = assembler->fetch(
        std::move(assembled.first), /*with_features=*/true,
        halos.rate < 1 ? Lookahead{.next = halos.nodes(index + 1)} : pass->ahead_of(index));
    host.blocks = std::move(assembled.second);
    return host;
  };
  return stream_->run(key, plan_->num_batches(), assemble, fetch);
}

EvalSubgraphLoader::EvalSubgraphLoader(const SubgraphLoader& training)
    : loader_(training.rebatched(training.options().batch_size, Batching::kInOrder)),
      pass_(std::make_shared<BatchPass>(loader_.plan_, 0)) {}

EvalSubgraphLoader::EvalSubgraphLoader(std::shared_ptr<const ClusteredGraph> graph,
                                       LoaderOptions options)
    : loader_(std::move(graph), unshuffled(std::move(options))),
      pass_(std::make_shared<BatchPass>(loader_.plan_, 0)) {}

BatchRange EvalSubgraphLoader::batches(Contents contents) const {
  return loader_.stream_->run(
      RandomKey(options().seed).with("inference"), plan().num_batches(),
      [kept = loader_.kept_, pass = pass_](int64_t index) { return kept->structure(*pass, index); },
      [assembler = loader_.stream_->assembler, pass = pass_, contents](BatchStructure structure,
                                                                       int64_t index) {
        return assembler->fetch(std::move(structure), contents == Contents::kWithFeatures,
                                pass->ahead_of(index));
      });
}

BatchRange EvalSubgraphLoader::batches(int64_t count, std::function<BatchNodes(int64_t)> nodes_of,
                                       Contents contents) const {
  return loader_.stream_->run(
      RandomKey(options().seed).with("inference"), count,
      [assembler = loader_.stream_->assembler, nodes_of = std::move(nodes_of)](int64_t index) {
        return assembler->structure(std::make_shared<const BatchNodes>(nodes_of(index)));
      },
      [assembler = loader_.stream_->assembler, contents](BatchStructure structure, int64_t) {
        return assembler->fetch(std::move(structure), contents == Contents::kWithFeatures);
      });
}

}  // namespace hindsight
