#pragma once

#include <functional>
#include <memory>

#include <hindsight/engine/batch_assembler.h>
#include <hindsight/engine/loader.h>

namespace hindsight {

/// Takes batches from where they are made to where they are computed. A graph's loaders share one.
struct BatchStream {
  BatchStream(std::shared_ptr<const ClusteredGraph> graph, const LoaderOptions& options);

  /// `make(0)` to `make(count - 1)`, which run in order, perhaps on a worker; but not if they
  /// are `collective`, and talk to other ranks.
  BatchRange run(RandomKey key, int64_t count, std::function<HostBatch(int64_t)> make,
                 bool collective = false) const;

  std::shared_ptr<Uploader> uploader;  ///< Null on the CPU.
  std::shared_ptr<BatchAssembler> assembler;
  GpuAggregation aggregation;
  int64_t ahead;  ///< The batches that are made in advance.
};

}  // namespace hindsight
