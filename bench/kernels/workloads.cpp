#include <array>

#include <hindsight/bench/kernels/workloads.h>
#include <hindsight/io/generators.h>
#include <hindsight/io/load.h>
#include <hindsight/partition/partition.h>

namespace hindsight::bench {
namespace {

SubgraphLoader batches_of(Dataset data, int64_t parts = 1, int64_t batch_size = 1) {
  const Partition partition = partition_graph(data.graph, {.parts = parts});
  return {clustered(permute(std::move(data), partition), partition.clusters),
          {.batch_size = batch_size, .prefetch = 0}};
}

}  // namespace

const char* name_of(Workload workload) {
  constexpr std::array kNames{"cluster_batch", "social",     "social_batch",
                              "degree_5",      "degree_100", "hubs"};
  return kNames.at(static_cast<size_t>(workload));
}

const SubgraphLoader& Workloads::loader(Workload workload) {
  if (!made_.contains(workload)) made_.emplace(workload, make(workload));
  return made_.at(workload);
}

SubgraphLoader Workloads::make(Workload workload) const {
  const auto block_model = [&](SbmOptions options) {
    options.nodes = std::max<int64_t>(800, shrunk(options.nodes));  // Room for degree 100.
    return generate_sbm(options);
  };
  const auto social = [&] {
    return options_.social.empty() ? block_model({.nodes = 170'000})
                                   : load_dataset(options_.social);
  };
  switch (workload) {
    case Workload::kSocial:
      return batches_of(social());
    case Workload::kSocialBatch:
      return batches_of(social(), 80, 10);
    case Workload::kDegree5:
      return batches_of(block_model({.nodes = 100'000, .degree = 5, .features = 1}));
    case Workload::kDegree100:
      return batches_of(block_model({.nodes = 20'000, .degree = 100, .tail = 0, .features = 1}));
    case Workload::kHubs:
      return batches_of(block_model({.nodes = 100'000, .cut = 0.9, .tail = 1.2, .features = 1}));
    case Workload::kClusterBatch:
      break;
  }
  constexpr int64_t kNodesPerGraph = 117;
  Dataset data = options_.cluster.empty() ? generate_cluster({.graphs = shrunk(1000)})
                                          : load_dataset(options_.cluster);
  const int64_t parts = options_.cluster_parts > 0
                            ? options_.cluster_parts
                            : std::max<int64_t>(1, data.num_nodes() / kNodesPerGraph);
  return batches_of(std::move(data), parts, shrunk(256));
}

}  // namespace hindsight::bench
