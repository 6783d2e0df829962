#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/engine/loading/batch_source.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/tasks/task.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {

NeighborLoader::NeighborLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options, SamplingOptions sampling)
    : NeighborLoader(batch_source(std::move(graph), options), options, options.batch_size,
                     std::move(sampling)) {}

NeighborLoader::NeighborLoader(const SubgraphLoader& clusters, int64_t seeds_per_batch,
                               SamplingOptions sampling)
    : NeighborLoader(clusters.source(), clusters.options(), seeds_per_batch, std::move(sampling)) {}

NeighborLoader::NeighborLoader(std::shared_ptr<const BatchSource> source, LoaderOptions options,
                               int64_t seeds_per_batch, SamplingOptions sampling)
    : options_(std::move(options)),
      source_(std::move(source)),
      sampler_(std::make_shared<NeighborSampler>(graph()->topology, options_.edges,
                                                 source_->degrees(), std::move(sampling))) {
  if (seeds_per_batch < 1) {
    throw InputError("batch-size must be at least 1 seed node, got {}", seeds_per_batch);
  }
  options_.batch_size = std::min<int64_t>(seeds_per_batch, std::max(graph()->num_nodes(), 1));
}

const std::shared_ptr<const ClusteredGraph>& NeighborLoader::graph() const {
  return source_->graph();
}

at::Device NeighborLoader::device() const {
  return device::tensor_device(options_.accelerator.get());
}

int64_t NeighborLoader::batches_for(int64_t seeds) const {
  return (seeds + options_.batch_size - 1) / options_.batch_size;
}

int64_t NeighborLoader::num_batches() const {
  return batches_for(std::ssize(task_of(*graph())->training_seeds(*graph())));
}

SamplePass NeighborLoader::pass_over(std::vector<NodeId> seeds, RandomKey key,
                                     RandomKey draws) const {
  const int64_t count = batches_for(std::ssize(seeds));
  return {.key = key,
          .draws = draws.with("neighbours"),
          .sampler = sampler_,
          .seeds = std::make_shared<const std::vector<NodeId>>(std::move(seeds)),
          .count = count};
}

SamplePass NeighborLoader::pass_of_epoch(int64_t number) const {
  const RandomKey run(options_.seed);
  const RandomKey draws = run.with("samples").with(number);
  std::vector<NodeId> seeds = task_of(*graph())->training_seeds(*graph());
  if (options_.batching != Batching::kInOrder) Random(draws.with("order")).shuffle(seeds);
  return pass_over(std::move(seeds), run.with("steps").with(number), draws);
}

BatchRange NeighborLoader::epoch(int64_t number) const {
  return source_->batches(pass_of_epoch(number));
}

BatchRange NeighborLoader::epoch_ahead(int64_t number, int64_t count, std::shared_ptr<Disk> disk,
                                       const Reporter& reporter) const {
  if (!disk) throw InputError("NeighborLoader::epoch_ahead: the disk is null");
  SamplePass pass = pass_of_epoch(number);
  pass.disk = std::move(disk);
  pass.drawn_ahead = std::clamp<int64_t>(count, 0, pass.count);
  pass.reporter = reporter;
  return source_->batches(std::move(pass));
}

BatchRange NeighborLoader::batches(std::vector<NodeId> seeds) const {
  const RandomKey key = RandomKey(options_.seed).with("inference");
  return source_->batches(pass_over(std::move(seeds), key, key));
}

}  // namespace hindsight
