#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/engine/loading/host_batches.h>
#include <hindsight/engine/loading/batch_upload.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/loading/routed_batches.h>
#include <hindsight/runtime/gpu.h>

namespace hindsight {
namespace {

int64_t default_prefetch(const LoaderOptions& options, const Ranks& ranks) {
  if (options.accelerator) return workers_beside_accelerator(ranks);
  return ranks.cores() > thread_count() ? 1 : 0;
}

}  // namespace

BatchStream::BatchStream(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options)
    : uploader(options.accelerator ? std::make_shared<Uploader>(options.accelerator) : nullptr),
      assembler(std::make_shared<BatchAssembler>(std::move(graph), options.edges)),
      aggregation(options.gpu_aggregation),
      ahead(options.prefetch.value_or(default_prefetch(options, assembler->graph()->ranks()))) {
  if (ahead < 0) throw InputError("prefetch must not be negative, got {}", ahead);
}

BatchRange BatchStream::deliver(RandomKey key, int64_t count,
                                std::function<HostBatch(int64_t)> make, bool collective) const {
  auto prefetcher =
      std::make_shared<Prefetcher<HostBatch>>(count, collective ? 0 : ahead, std::move(make));
  RoutedBatches::Source source = [prefetcher] { return prefetcher->next(); };
  if (assembler->graph()->shard) {
    source = [routed = std::make_shared<RoutedBatches>(assembler->graph(), source)] {
      return routed->next();
    };
  }
  // Ranks draw other masks, or row 0 of each would lose the same columns.
  if (const Ranks ranks = assembler->graph()->ranks(); ranks.several())
    key = key.with(ranks.rank());
  const auto uploads = uploader ? std::make_shared<UploadsAhead>(uploader, aggregation) : nullptr;
  return BatchRange([finisher = assembler, source, uploads, key, index = 0]() mutable {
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
    if (batch && batch->learned.ids) batch->source->table->complete(*batch);
    return batch;
  });
}

}  // namespace hindsight
