#pragma once

#include <functional>
#include <memory>
#include <utility>

#include <hindsight/engine/loading/batch_assembler.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/runtime/prefetcher.h>

namespace hindsight {

/// Takes batches from where they are made to where they are computed. A graph's loaders share one.
struct BatchStream {
  BatchStream(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options);

  /// Makes `count` batches in two steps. `assemble(index)` does the bulk, on as many workers as
  /// batches are prefetched. `fetch(assembled, index)` then reads its rows, in order, as a cache
  /// needs. Both stay on the calling thread if they are `collective`, and talk to other ranks.
  template <typename Assemble, typename Fetch>
  BatchRange run(RandomKey key, int64_t count, Assemble assemble, Fetch fetch,
                 bool collective = false) const {
    // One batch ahead, the worker that fetches assembles too.
    const int64_t workers = ahead > 1 && !collective ? ahead : 0;
    const auto assembled = std::make_shared<Prefetcher<decltype(assemble(0))>>(
        count, workers, std::move(assemble), workers);
    return deliver(
        key, count,
        [assembled, fetch = std::move(fetch)](int64_t index) {
          // NOLINTNEXTLINE(bugprone-unchecked-optional-access): both count the same batches
          return fetch(*assembled->next(), index);
        },
        collective);
  }

  std::shared_ptr<Uploader> uploader;  ///< Null on the CPU.
  std::shared_ptr<BatchAssembler> assembler;
  GpuAggregation aggregation;
  int64_t ahead;  ///< The batches that are made in advance.

 private:
  BatchRange deliver(RandomKey key, int64_t count, std::function<HostBatch(int64_t)> make,
                     bool collective) const;
};

}  // namespace hindsight
