#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <hindsight/engine/graph/batch_transit.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/engine/model/gradient_histories.h>
#include <hindsight/engine/model/history_needs.h>
#include <hindsight/engine/storage/disk_stores.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/history/history_layout.h>
#include <hindsight/history/transfer_queue.h>

namespace hindsight {

/// Of a batch's own rows, those that other clusters read: ClusterBatches::shared_rows.
at::Tensor shared_prefixes(const at::Tensor& own, const ClusterBatches& grouping,
                           const BatchNodes& nodes);

/// A model's histories for one graph, with the pool that serves them.
class HistorySet {
 public:
  /// `carried` are the widths that `scratch` may be asked for, beside the histories' own.
  /// Histories on disk get a scratch file without a cache, unless `disk` is given.
  HistorySet(const SubgraphLoader& loader, const std::vector<int64_t>& widths,
             const std::vector<int64_t>& carried, const HistoryOptions& options,
             std::shared_ptr<const DiskStores> disk)
      : HistorySet(loader, shape_for(loader, widths, carried), options, std::move(disk)) {}

  bool serves(const ClusteredGraph& graph) const { return graph_.get() == &graph; }
  const HistoryLayout& layout() const { return layout_; }
  Place place() const { return chosen_.place; }
  RowType type() const { return type_; }
  const std::shared_ptr<const DiskStores>& disk() const { return disk_; }  ///< Null unless on disk.
  GradientHistories* gradients() const { return gradients_.get(); }        ///< Null without them.
  int64_t bytes() const;
  CacheCounts cache_counts() const;
  /// Whether rows take so long to arrive that each batch should ask for the next one's.
  bool reads_ahead() const { return chosen_.place == Place::kDisk; }

  /// Tells the caches what a pass will read, if `batch` opens one.
  void expect(const Batch& batch);
  /// Starts fetching the batch's halo from every history, unless that is under way or needless.
  /// Across ranks all must call it, even for an empty batch.
  void start_pulls(Batch& batch);
  /// Pushes the batch's own rows `x`, and returns its halo's.
  Rows exchange(int layer, const at::Tensor& x, Batch& batch);

  PendingRows start_pull(int layer, std::span<const NodeId> nodes);
  /// Any number of rows, which need not be a batch's.
  Rows pull(int layer, std::span<const NodeId> nodes);
  /// Starts reading this rank's rows of a route.
  std::shared_ptr<SharedPull> share(int layer, const std::shared_ptr<const Route>& route);
  /// The batch's halo, wherever it is.
  Rows pull_halo(int layer, const Batch& batch);
  void push(int layer, const at::Tensor& x, const BatchNodes& nodes);
  void push(int layer, const at::Tensor& x, const Batch& batch);
  /// Whether the accelerator has both the rows and the batch's ids, so that nothing is uploaded.
  bool reads_in_place(const Batch& batch) const {
    return device_ids_ && batch.transit->device_nodes.defined() && !shard_of(*graph_)->divided();
  }
  /// The rows of those own nodes that other clusters read: ClusterBatches::shared_rows.
  at::Tensor pull_shared(int layer, const BatchNodes& nodes, const std::vector<int64_t>& rows);

  /// Uninitialised float32 rows for each own node, in the histories' place: for layer-wise
  /// inference.
  History scratch(int64_t width) const;

  /// Blocks until all transfers are over, and reports any that failed.
  void synchronize();

 private:
  // A halo that was asked for after the history's latest push.
  struct EarlyPull {
    std::shared_ptr<const BatchNodes> reader;
    PendingRows rows;
  };

  static HistoryShape shape_for(const SubgraphLoader& loader, const std::vector<int64_t>& widths,
                                const std::vector<int64_t>& carried);
  HistorySet(const SubgraphLoader& loader, const HistoryShape& shape, const HistoryOptions& options,
             std::shared_ptr<const DiskStores> disk);
  void make_gradients(const SubgraphLoader& loader, const std::vector<int64_t>& widths);
  History make_history(int64_t width, const HistoryOptions& options);
  std::function<Rows()> start_pieces(int layer, std::span<const NodeId> rows);
  void send_halos(Batch& batch);
  at::Tensor device_rows(const Batch& batch, bool of_halo);

  std::shared_ptr<const ClusteredGraph> graph_;
  HistoryStores chosen_;
  HistoryLayout layout_;
  RowType type_;
  std::shared_ptr<DeviceIds> device_ids_;  // Only for histories on an accelerator.
  at::Tensor row_of_node_;                 // There, or -1; undefined if each node has its own.
  std::shared_ptr<const DiskStores> disk_;
  std::shared_ptr<TransferQueue> queue_;
  int64_t rows_per_transfer_;
  std::vector<std::shared_ptr<RowStore>> stores_;
  std::vector<History> histories_;
  std::vector<std::optional<EarlyPull>> early_;
  std::vector<std::shared_ptr<SharedPull>> early_shared_;
  std::unique_ptr<GradientHistories> gradients_;
};

}  // namespace hindsight
