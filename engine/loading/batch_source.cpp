
#include <mutex>

#include <hindsight/core/error.h>
#include <hindsight/core/halo_sampling.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/loading/batch_assembler.h>
#include <hindsight/engine/loading/batch_source.h>
#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/engine/loading/device_sampler.h>
#include <hindsight/engine/loading/resident_batches.h>
#include <hindsight/engine/loading/routed_batches.h>
#include <hindsight/engine/loading/sample_file.h>
#include <hindsight/engine/ranks/shard_sampler.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/kernels/kept_sums.h>
#include <hindsight/runtime/gpu.h>
#include <hindsight/runtime/prefetcher.h>

namespace hindsight {

namespace {

int64_t default_prefetch(const LoaderOptions& options, const Ranks& ranks) {
  if (options.accelerator) return workers_beside_accelerator(ranks);
  return ranks.cores() > thread_count() ? 1 : 0;
}

// The nodes of a batch that reads only a part of its halo. Null after the last batch.
std::shared_ptr<const BatchNodes> with_partial_halo(const ClusterPass& pass, int64_t index) {
  const auto all = pass.groups->nodes(index);
  if (!all) return nullptr;
  return std::make_shared<const BatchNodes>(
      with_sampled_halo(*all, pass.halo_rate, pass.key.with("halo").with(index)));
}

using Samples = std::function<Sample(int64_t index)>;

// Once all samples are known, a planned cache of the features knows every read before the first.
Samples drawn_into_file(const Samples& draw, const SamplePass& pass, const ClusteredGraph& graph) {
  const PhaseTimer timer(Phase::kAssembly);
  const auto file = std::make_shared<SampleFile>(pass.disk);
  for (int64_t index = 0; index < pass.drawn_ahead; ++index) {
    file->append(draw(index));
    pass.reporter.progress("sampling", index + 1, pass.drawn_ahead);
  }
  const auto reads = std::make_shared<const ReadSchedule>(
      graph.num_nodes(), pass.drawn_ahead,
      [file](int64_t index) { return file->rising_nodes(index); });
  if (wiring_of(graph).remote_features) {
    wiring_of(graph).remote_features->expect(*reads);
  } else {
    graph.features->expect(reads);
  }
  return [file](int64_t index) { return file->read(index); };
}

// Null on the CPU.
using OnDevice = std::shared_ptr<const DeviceGraph>;

BatchStructure structure_of(BatchAssembler& assembler, const OnDevice& device,
                            const std::shared_ptr<const BatchNodes>& nodes) {
  if (!device) return assembler.structure(nodes);
  return {.nodes = nodes, .outbound = device->of_nodes(*nodes)};
}

// The host cuts these, since it must know how many edges are left.
BatchStructure with_partial_edges(BatchAssembler& assembler, const OnDevice& device,
                                  const ClusterPass& pass, int64_t index) {
  BatchStructure structure = assembler.structure(*pass.groups->nodes(index),
                                                 with_partial_halo(pass, index), pass.halo_rate);
  if (device) structure.outbound = device->of_structure(structure);
  return structure;
}

// Makes `count` batches in two steps. `assemble(index)` does the bulk, on as many workers as
// batches are made `ahead`. `fetch(assembled, index)` then reads its rows, in order, as a cache
// needs.
template <typename Assemble, typename Fetch>
RoutedBatches::Source prefetched(int64_t count, int64_t ahead, const Assemble& assemble,
                                 const Fetch& fetch) {
  // One batch ahead, the worker that fetches assembles too.
  const int64_t workers = ahead > 1 ? ahead : 0;
  const auto assembled =
      std::make_shared<Prefetcher<decltype(assemble(0))>>(count, workers, assemble, workers);
  const auto fetched =
      std::make_shared<Prefetcher<HostBatch>>(count, ahead, [assembled, fetch](int64_t index) {
        // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both count the same batches
        return fetch(*assembled->next(), index);
      });
  return [fetched] { return fetched->next(); };
}

std::unique_ptr<Batch> finished_on_host(const BatchAssembler& assembler,
                                        std::optional<HostBatch> host, RandomKey key) {
  if (!host) return nullptr;
  const Embeddings x = inputs_of(*host, host->own_features());
  const BatchTargets targets = assembler.targets(*host);
  return assembler.finish(*std::move(host), x, targets, key);
}

class BatchPipeline final : public BatchSource {
 public:
  BatchPipeline(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options)
      : uploader_(options.accelerator ? std::make_shared<Uploader>(options.accelerator) : nullptr),
        assembler_(std::make_shared<BatchAssembler>(std::move(graph), options.edges)),
        kept_(std::make_shared<KeptBatches>(assembler_, options.kept_bytes)),
        resident_(std::make_shared<ResidentBatches>(options.kept_bytes)),
        device_(uploader_ ? std::make_shared<DeviceGraph>(assembler_, options.gpu_aggregation)
                          : nullptr),
        may_settle_(uploader_ != nullptr),
        graph_on_device_(options.graph_on_device),
        hot_rows_(options.hot_feature_rows),
        mixed_parts_(options.mixed_parts),
        ahead_(
            options.prefetch.value_or(default_prefetch(options, ranks_of(*assembler_->graph())))) {
    if (ahead_ < 0) throw InputError("prefetch must not be negative, got {}", ahead_);
    if (!options.keep_sums) return;
    sums_ = std::make_shared<KeptSums>([assembler = assembler_](const AggregateOptions& kind) {
      return aggregate_features(*assembler, kind);
    });
  }

  const std::shared_ptr<const ClusteredGraph>& graph() const override {
    return assembler_->graph();
  }
  const std::shared_ptr<const Degrees>& degrees() const override { return assembler_->degrees(); }

  BatchRange batches(ClusterPass pass) const override {
    const OnDevice device = on_device(/*settle=*/true);
    const bool stays = device && device->edges() != nullptr && pass.recurs && pass.halo_rate == 1 &&
                       !wiring_of(*graph()).vectors && !ranks_of(*graph()).several();
    if (std::optional<BatchRange> again = stays ? resident_->again(pass) : std::nullopt)
      return *std::move(again);
    // The host's training has better uses for the memory.
    const auto kept = pass.recurs && !pass.trains ? kept_ : nullptr;
    const auto assemble = [assembler = assembler_, device, pass, kept](int64_t index) {
      if (pass.halo_rate < 1) return with_partial_edges(*assembler, device, pass, index);
      if (kept && !device) return kept->structure(*pass.groups, index);
      return structure_of(*assembler, device, pass.groups->nodes(index));
    };
    const auto fetch = [assembler = assembler_, pass](BatchStructure structure, int64_t index) {
      // Partial halos have no schedule, since that names whole ones.
      return assembler->fetch(std::move(structure), pass.with_features,
                              pass.halo_rate < 1
                                  ? Lookahead{.next = with_partial_halo(pass, index + 1)}
                                  : pass.groups->ahead_of(index));
    };
    return deliver(pass.key, device, prefetched(pass.groups->size(), ahead_, assemble, fetch),
                   pass.halo_rate == 1 && pass.with_features ? sums_ : nullptr,
                   stays ? resident_ : nullptr);
  }

  BatchRange batches(ListedPass pass) const override {
    // A few nodes are no reason to upload the whole graph.
    const OnDevice device = on_device(/*settle=*/false);
    const auto assemble = [assembler = assembler_, device,
                           nodes = std::move(pass.nodes)](int64_t index) {
      return structure_of(*assembler, device, std::make_shared<const BatchNodes>(nodes(index)));
    };
    const auto fetch = [assembler = assembler_, with_features = pass.with_features](
                           BatchStructure structure, int64_t) {
      return assembler->fetch(std::move(structure), with_features);
    };
    return deliver(pass.key, device,
                   prefetched(pass.count, pass.count > 1 ? ahead_ : 0, assemble, fetch));
  }

  BatchRange batches(SamplePass pass) const override {
    const OnDevice device = on_device(/*settle=*/true);
    if (device && DeviceSampler::can_draw(*device, pass)) {
      const auto sampler = std::make_shared<DeviceSampler>(device, pass, uploader_);
      return deliver(pass.key, device, [sampler] { return sampler->next_batch(); });
    }

    const auto shard = shard_of(*graph());
    Samples samples = [pass, shard, mixed = mixed_parts_](int64_t index) {
      return sample_part(*pass.sampler, *shard, pass.seeds_of(index), pass.draws.with(index),
                         mixed);
    };
    if (pass.disk) samples = drawn_into_file(samples, pass, *graph());
    const auto assemble = [assembler = assembler_, device, sampler = pass.sampler,
                           samples](int64_t index) {
      Sample sample = samples(index);
      HostBatch host = assembler->sampled(sample);
      if (device) {
        host.structure.outbound = device->of_sample(std::move(sample), *sampler);
      } else {
        host.structure.graphs = assembler->layers(sample, *sampler);
      }
      return host;
    };
    const auto fetch = [assembler = assembler_](HostBatch host, int64_t) {
      return assembler->fetch_sampled(std::move(host));
    };
    // Ranks draw for each other, and only the computing thread may talk to them.
    return deliver(pass.key, device,
                   prefetched(pass.disk ? pass.drawn_ahead : pass.count,
                              shard->divided() ? 0 : ahead_, assemble, fetch));
  }

 private:
  // It settles no sooner than the first pass, so that histories have the first claim on the
  // device's memory. Passes that are under way keep the graph that they began with.
  OnDevice on_device(bool settle) const {
    const std::scoped_lock lock(settling_);
    if (settle && std::exchange(may_settle_, false)) {
      const auto resident = std::make_shared<DeviceGraph>(*device_);
      if (graph_on_device_) resident->settle(uploader_);
      if (resident->features() == nullptr) resident->keep_features(uploader_, hot_rows_);
      device_ = resident;
    }
    return device_;
  }

  BatchRange deliver(RandomKey key, const OnDevice& device, RoutedBatches::Source source,
                     const std::shared_ptr<KeptSums>& sums = nullptr,
                     const std::shared_ptr<ResidentBatches>& keeper = nullptr) const {
    if (const Ranks ranks = ranks_of(*graph()); ranks.several()) {
      source = [routed = std::make_shared<RoutedBatches>(graph(), source)] {
        return routed->next();
      };
      // Ranks draw other masks, or row 0 of each would lose the same columns.
      key = key.with(ranks.rank());
    }
    const auto uploads =
        device ? std::make_shared<UploadsAhead>(device, uploader_, source) : nullptr;
    return BatchRange(
        [assembler = assembler_, source, uploads, sums, keeper, key, index = 0]() mutable {
          const PhaseTimer timer(Phase::kAssembly);
          const TraceRange trace("next batch");
          const RandomKey step = key.with(index++);
          std::unique_ptr<Batch> batch =
              uploads ? uploads->take(step) : finished_on_host(*assembler, source(), step);
          // No sooner, since the batch before may have changed these rows.
          if (batch && batch->transit->learned.ids)
            wiring_of(*batch->source).vectors->complete(*batch);
          if (batch && sums) {
            const Rows::Ids own(batch->nodes, &batch->nodes->own);
            batch->x.keep_sums(std::make_shared<FeatureSums>(sums, own, batch->x, batch->graph));
          }
          if (batch && keeper) keeper->keep(*batch);
          return batch;
        });
  }

  std::shared_ptr<Uploader> uploader_;  // Null on the CPU.
  std::shared_ptr<BatchAssembler> assembler_;
  std::shared_ptr<KeptBatches> kept_;
  std::shared_ptr<ResidentBatches> resident_;
  std::shared_ptr<KeptSums> sums_;  // Null unless they are kept.
  mutable std::mutex settling_;
  mutable OnDevice device_;
  mutable bool may_settle_;
  bool graph_on_device_;
  int64_t hot_rows_;
  bool mixed_parts_;
  int64_t ahead_;
};

}  // namespace

std::shared_ptr<const BatchSource> batch_source(std::shared_ptr<const ClusteredGraph> graph,
                                                const LoaderOptions& options) {
  return std::make_shared<const BatchPipeline>(std::move(graph), options);
}

}  // namespace hindsight
