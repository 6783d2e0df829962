#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include <hindsight/engine/loading/batch_assembler.h>
#include <hindsight/engine/loading/batch_pass.h>
#include <hindsight/engine/loading/loader.h>

namespace hindsight {

/// Assembles each batch that comes again only once, for as many as `kept_bytes` hold. Thread-safe.
class KeptBatches {
 public:
  KeptBatches(std::shared_ptr<BatchAssembler> assembler, const LoaderOptions& options);

  BatchStructure structure(BatchPass& pass, int64_t index);

 private:
  std::shared_ptr<BatchAssembler> assembler_;
  bool with_transposes_;  // Whether training may add them to what is kept.
  std::mutex mutex_;
  int64_t room_;
  std::map<ClusterBatches::Group, BatchStructure> kept_;
};

}  // namespace hindsight
