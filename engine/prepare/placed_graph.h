#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/prepare/ordered_dataset.h>
#include <hindsight/engine/ranks/graph_division.h>
#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/engine/storage/placement.h>

namespace hindsight {

/// A dataset, and how it is divided, batched and kept.
struct PlacedGraph {
  /// Reads the edges to find the halos, in RAM unless they are to stay `on_disk`. Ranks call it
  /// together.
  PlacedGraph(OrderedDataset ordered, bool edges_on_disk, const TrainOptions& options);

  /// Takes `chosen` as the placement, and makes the stores on disk that it calls for.
  void settle(const Placement& chosen, const TrainOptions& options,
              const std::shared_ptr<Disk>& disk);
  std::shared_ptr<const Shard> shard() const;

  OrderedDataset dataset;
  std::optional<GraphDivision> division;  ///< Among ranks; `topology` may then lack others' edges.
  Placement placement;
  std::shared_ptr<const Topology> topology;
  ClusterBatches batches;
  PartitionStats stats;
  std::shared_ptr<const DiskStores> stores;  ///< Null unless rows are on disk.
};

}  // namespace hindsight
