#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>

#include <hindsight/engine/loading/loader.h>

namespace hindsight::bench {

struct WorkloadOptions {
  std::string cluster;        ///< A folder to read, in place of 1,000 generated CLUSTER graphs.
  std::string social;         ///< The same for a heavy-tailed block model of 170,000 nodes.
  int64_t cluster_parts = 0;  ///< 0 for one per graph of average size.
  int64_t shrink = 1;         ///< Divides every size that no folder decides.
};

enum class Workload : uint8_t {
  kClusterBatch,  ///< 256 METIS parts to a batch.
  kSocial,        ///< One batch, in the source's own order.
  kSocialBatch,   ///< 10 of 80 METIS parts to a batch.
  kDegree5,
  kDegree100,
  kHubs,
};

const char* name_of(Workload workload);

/// The benchmarks' graphs, each made on first use.
class Workloads {
 public:
  explicit Workloads(WorkloadOptions options) : options_(std::move(options)) {}

  const SubgraphLoader& loader(Workload workload);
  Batch first_batch(Workload workload) { return std::move(*loader(workload).epoch(1).begin()); }

  int64_t shrunk(int64_t size) const { return std::max<int64_t>(1, size / options_.shrink); }

 private:
  SubgraphLoader make(Workload workload) const;

  WorkloadOptions options_;
  std::map<Workload, SubgraphLoader> made_;
};

}  // namespace hindsight::bench
