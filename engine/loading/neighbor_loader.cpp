#include <algorithm>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/loading/host_batches.h>
#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/ranks/shard_sampler.h>
#include <hindsight/engine/loading/sample_file.h>
#include <hindsight/kernels/device/tensors.h>

namespace hindsight {

NeighborLoader::NeighborLoader(std::shared_ptr<const ClusteredGraph> graph,
                               const LoaderOptions& options, SamplingOptions sampling)
    : NeighborLoader(std::make_shared<BatchStream>(std::move(graph), options), options,
                     options.batch_size, std::move(sampling)) {}

NeighborLoader::NeighborLoader(const SubgraphLoader& clusters, int64_t seeds_per_batch,
                               SamplingOptions sampling)
    : NeighborLoader(clusters.stream_, clusters.options(), seeds_per_batch, std::move(sampling)) {}

NeighborLoader::NeighborLoader(std::shared_ptr<const BatchStream> stream, LoaderOptions options,
                               int64_t seeds_per_batch, SamplingOptions sampling)
    : options_(std::move(options)),
      stream_(std::move(stream)),
      sampler_(std::make_shared<NeighborSampler>(
          graph()->topology, options_.edges, stream_->assembler->degrees(), std::move(sampling))) {
  if (seeds_per_batch < 1) {
    throw InputError("batch-size must be at least 1 seed node, got {}", seeds_per_batch);
  }
  options_.batch_size = std::min<int64_t>(seeds_per_batch, std::max(graph()->num_nodes(), 1));
}

const std::shared_ptr<const ClusteredGraph>& NeighborLoader::graph() const {
  return stream_->assembler->graph();
}

at::Device NeighborLoader::device() const {
  return device::tensor_device(options_.accelerator.get());
}

int64_t NeighborLoader::batches_for(int64_t seeds) const {
  return (seeds + options_.batch_size - 1) / options_.batch_size;
}

int64_t NeighborLoader::num_batches() const {
  return batches_for(std::ssize(graph()->splits.train));
}

NeighborLoader::Samples NeighborLoader::samples_of(std::vector<NodeId> seeds, RandomKey key) const {
  const int64_t total = std::ssize(seeds);
  return [sampler = sampler_, shard = graph()->shard,
          all = std::make_shared<const std::vector<NodeId>>(std::move(seeds)), total,
          count = batches_for(total), key, mixed = options_.mixed_parts](int64_t index) {
    std::vector<NodeId> some(all->begin() + (total * index / count),
                             all->begin() + (total * (index + 1) / count));
    if (shard) return sample_part(*sampler, *shard, std::move(some), key.with(index), mixed);
    std::ranges::sort(some);
    return sampler->sample(some, key.with(index));
  };
}

NeighborLoader::Samples NeighborLoader::samples_of_epoch(int64_t number) const {
  const RandomKey key = RandomKey(options_.seed).with("samples").with(number);
  std::vector<NodeId> seeds = graph()->splits.train;
  if (options_.batching != Batching::kInOrder) Random(key.with("order")).shuffle(seeds);
  return samples_of(std::move(seeds), key.with("neighbours"));
}

BatchRange NeighborLoader::epoch(int64_t number) const {
  return stream(RandomKey(options_.seed).with("steps").with(number), num_batches(),
                samples_of_epoch(number), /*trains=*/true);
}

BatchRange NeighborLoader::epoch_ahead(int64_t number, int64_t count, std::shared_ptr<Disk> disk,
                                       const Reporter& reporter) const {
  if (!disk) throw InputError("NeighborLoader::epoch_ahead: the disk is null");
  const PhaseTimer timer(Phase::kAssembly);
  count = std::clamp<int64_t>(count, 0, num_batches());
  const auto file = std::make_shared<SampleFile>(std::move(disk));
  const Samples samples = samples_of_epoch(number);
  for (int64_t index = 0; index < count; ++index) {
    file->append(samples(index));
    reporter.progress("sampling", index + 1, count);
  }
  const auto reads = std::make_shared<const ReadSchedule>(
      graph()->num_nodes(), count, [file](int64_t index) { return file->rising_nodes(index); });
  if (graph()->remote_features) {
    graph()->remote_features->expect(*reads);
  } else {
    graph()->features->expect(reads);
  }
  return stream(
      RandomKey(options_.seed).with("steps").with(number), count,
      [file](int64_t index) { return file->read(index); }, /*trains=*/true);
}

BatchRange NeighborLoader::batches(std::vector<NodeId> seeds) const {
  const RandomKey key = RandomKey(options_.seed).with("inference");
  const int64_t count = batches_for(std::ssize(seeds));
  return stream(key, count, samples_of(std::move(seeds), key.with("neighbours")), /*trains=*/false);
}

BatchRange NeighborLoader::stream(RandomKey key, int64_t count, Samples samples,
                                  bool trains) const {
  const auto assemble = [assembler = stream_->assembler, sampler = sampler_,
                         samples = std::move(samples),
                         transposes = trains && stream_->uploader](int64_t index) {
    HostBatch host = assembler->sampled(samples(index), *sampler);
    for (const Subgraph& layer : host.layers) {
      if (transposes) host.blocks = blocks_for_training(layer);
    }
    return host;
  };
  const auto fetch = [assembler = stream_->assembler](HostBatch host, int64_t) {
    return assembler->fetch_sampled(std::move(host));
  };
  return stream_->run(key, count, assemble, fetch, /*collective=*/graph()->shard != nullptr);
}

}  // namespace hindsight
