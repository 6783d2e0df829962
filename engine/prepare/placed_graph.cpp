#include <utility>

#include <hindsight/engine/prepare/placed_graph.h>

namespace hindsight {

namespace {

std::shared_ptr<const Topology> topology_of(const OrderedDataset& dataset,
                                            const std::optional<GraphDivision>& division,
                                            bool on_disk) {
  if (on_disk) return dataset.edges();
  return division ? division->load_own_edges(*dataset.edges()) : dataset.edges_in_ram();
}

}  // namespace

PlacedGraph::PlacedGraph(OrderedDataset ordered, bool edges_on_disk, const TrainOptions& options)
    : dataset(std::move(ordered)),
      division(options.ranks.several()
                   ? std::optional(GraphDivision::of(*dataset.edges(), dataset.clusters(),
                                                     options.ranks, options.reporter))
                   : std::nullopt),
      placement{.topology_on_disk = edges_on_disk},
      topology(topology_of(dataset, division, edges_on_disk)),
      batches(division ? ClusterBatches(*topology, dataset.clusters(), {}, division->clusters)
                       : ClusterBatches(*topology, dataset.clusters(), {})),
      stats(division ? division->stats : partition_stats(*topology, dataset.clusters())) {}

void PlacedGraph::settle(const Placement& chosen, const TrainOptions& options,
                         const std::shared_ptr<Disk>& disk) {
  if (chosen.topology_on_disk != placement.topology_on_disk)
    topology = topology_of(dataset, division, chosen.topology_on_disk);
  placement = chosen;
  batches = batches.with({placement.batch_size, placement.batching, options.seed});
  if (!placement.rows_on_disk()) return;
  stores = std::make_shared<const DiskStores>(
      disk, batches, CacheOptions{disk_cache_policy(options), placement.cached_rows});
}

std::shared_ptr<const Shard> PlacedGraph::shard() const {
  return division ? division->nodes : std::make_shared<const Shard>(dataset.clusters().num_nodes());
}

}  // namespace hindsight
