
#include <hindsight/core/error.h>
#include <hindsight/core/halo_sampling.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/loading/batch_assembler.h>
#include <hindsight/engine/loading/batch_source.h>
#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/engine/loading/routed_batches.h>
#include <hindsight/engine/loading/sample_file.h>
#include <hindsight/engine/ranks/shard_sampler.h>
#include <hindsight/engine/storage/placement.h>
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

class HostBatches final : public BatchSource {
 public:
  HostBatches(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options)
      : uploader_(options.accelerator ? std::make_shared<Uploader>(options.accelerator) : nullptr),
        assembler_(std::make_shared<BatchAssembler>(std::move(graph), options.edges)),
        kept_(std::make_shared<KeptBatches>(assembler_, options)),
        aggregation_(options.gpu_aggregation),
        mixed_parts_(options.mixed_parts),
        ahead_(
            options.prefetch.value_or(default_prefetch(options, ranks_of(*assembler_->graph())))) {
    if (ahead_ < 0) throw InputError("prefetch must not be negative, got {}", ahead_);
  }

  const std::shared_ptr<const ClusteredGraph>& graph() const override {
    return assembler_->graph();
  }
  const std::shared_ptr<const Degrees>& degrees() const override { return assembler_->degrees(); }

  BatchRange batches(ClusterPass pass) const override {
    const bool transposes = pass.trains && uploader_;
    // Assembly is what an accelerator waits for. Training on the CPU has better uses for the
    // memory.
    const auto kept = pass.recurs && (!pass.trains || uploader_) ? kept_ : nullptr;
    const auto assemble = [assembler = assembler_, pass, kept, transposes](int64_t index) {
      const BatchStructure structure = [&] {
        if (pass.halo_rate < 1) {
          return assembler->structure(*pass.groups->nodes(index), with_partial_halo(pass, index),
                                      pass.halo_rate);
        }
        return kept ? kept->structure(*pass.groups, index)
                    : assembler->structure(pass.groups->nodes(index));
      }();
      return std::pair(structure, blocks_to_upload(structure.graph, transposes));
    };
    const auto fetch = [assembler = assembler_, pass](auto assembled, int64_t index) {
      // Partial halos have no schedule, since that names whole ones.
      HostBatch host = assembler->fetch(std::move(assembled.first), pass.with_features,
                                        pass.halo_rate < 1
                                            ? Lookahead{.next = with_partial_halo(pass, index + 1)}
                                            : pass.groups->ahead_of(index));
      host.blocks = std::move(assembled.second);
      return host;
    };
    return run(pass.key, pass.groups->size(), ahead_, assemble, fetch);
  }

  BatchRange batches(ListedPass pass) const override {
    const auto assemble = [assembler = assembler_, nodes = std::move(pass.nodes)](int64_t index) {
      return assembler->structure(std::make_shared<const BatchNodes>(nodes(index)));
    };
    const auto fetch = [assembler = assembler_, with_features = pass.with_features](
                           BatchStructure structure, int64_t) {
      return assembler->fetch(std::move(structure), with_features);
    };
    return run(pass.key, pass.count, ahead_, assemble, fetch);
  }

  BatchRange batches(SamplePass pass) const override {
    const auto shard = shard_of(*graph());
    Samples samples = [pass, shard, mixed = mixed_parts_](int64_t index) {
      const auto start_of = [&](int64_t batch) {
        return pass.seeds->begin() + (std::ssize(*pass.seeds) * batch / pass.count);
      };
      return sample_part(*pass.sampler, *shard, {start_of(index), start_of(index + 1)},
                         pass.draws.with(index), mixed);
    };
    if (pass.disk) samples = drawn_into_file(samples, pass, *graph());
    const auto assemble = [assembler = assembler_, sampler = pass.sampler, samples,
                           transposes = pass.trains && uploader_](int64_t index) {
      HostBatch host = assembler->sampled(samples(index), *sampler);
      for (const Subgraph& layer : host.transit.layers)
        host.blocks = blocks_to_upload(layer, transposes);
      return host;
    };
    const auto fetch = [assembler = assembler_](HostBatch host, int64_t) {
      return assembler->fetch_sampled(std::move(host));
    };
    // Ranks draw for each other, and only the computing thread may talk to them.
    return run(pass.key, pass.disk ? pass.drawn_ahead : pass.count, shard->divided() ? 0 : ahead_,
               assemble, fetch);
  }

 private:
  // Makes `count` batches in two steps. `assemble(index)` does the bulk, on as many workers as
  // batches are made `ahead`. `fetch(assembled, index)` then reads its rows, in order, as a cache
  // needs.
  template <typename Assemble, typename Fetch>
  BatchRange run(RandomKey key, int64_t count, int64_t ahead, const Assemble& assemble,
                 const Fetch& fetch) const {
    // One batch ahead, the worker that fetches assembles too.
    const int64_t workers = ahead > 1 ? ahead : 0;
    const auto assembled =
        std::make_shared<Prefetcher<decltype(assemble(0))>>(count, workers, assemble, workers);
    const auto fetched =
        std::make_shared<Prefetcher<HostBatch>>(count, ahead, [assembled, fetch](int64_t index) {
          // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both count the same batches
          return fetch(*assembled->next(), index);
        });
    return deliver(key, [fetched] { return fetched->next(); });
  }

  BatchRange deliver(RandomKey key, RoutedBatches::Source source) const {
    if (const Ranks ranks = ranks_of(*graph()); ranks.several()) {
      source = [routed = std::make_shared<RoutedBatches>(graph(), source)] {
        return routed->next();
      };
      // Ranks draw other masks, or row 0 of each would lose the same columns.
      key = key.with(ranks.rank());
    }
    const auto uploads =
        uploader_ ? std::make_shared<UploadsAhead>(uploader_, aggregation_) : nullptr;
    return BatchRange([finisher = assembler_, source, uploads, key, index = 0]() mutable {
      const PhaseTimer timer(Phase::kAssembly);
      const TraceRange trace("next batch");
      const auto next = [&]() -> OutboundBatch {
        std::optional<HostBatch> host = source();
        if (!host) return {};
        return {.blocks = host->blocks,
                .batch = finisher->finish(*std::move(host), key.with(index++))};
      };
      std::unique_ptr<Batch> batch = uploads ? uploads->take(next) : next().batch;
      // No sooner, since the batch before may have changed these rows.
      if (batch && batch->transit->learned.ids) wiring_of(*batch->source).vectors->complete(*batch);
      return batch;
    });
  }

  std::shared_ptr<Uploader> uploader_;  // Null on the CPU.
  std::shared_ptr<BatchAssembler> assembler_;
  std::shared_ptr<KeptBatches> kept_;
  GpuAggregation aggregation_;
  bool mixed_parts_;
  int64_t ahead_;
};

}  // namespace

std::shared_ptr<const BatchSource> host_batches(std::shared_ptr<const ClusteredGraph> graph,
                                                const LoaderOptions& options) {
  return std::make_shared<const HostBatches>(std::move(graph), options);
}

}  // namespace hindsight
