#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/stored_dataset.h>

namespace hindsight {

/// A graph on disk in the user's numbering, for a partitioner to read.
struct UnorderedGraph {
  std::shared_ptr<const Topology> edges;  ///< As training will see them, with sorted rows.
  EdgeId num_edges = 0;
  /// Gives the graph with every edge in both directions and without repeats. Unless `edges` are so
  /// already, that takes a sort within ImportOptions::memory, and drops the weights. Call it only
  /// from ImportOptions::order.
  std::function<std::shared_ptr<const Topology>()> undirected;
};

struct NodeOrder {
  Clusters clusters;
  std::vector<NodeId> old_id;  ///< Indexed by new id.
};

/// The inverse of `old_id`. Throws InputError unless the two are an order of so many `nodes`.
std::vector<NodeId> checked_new_ids(const Clusters& clusters, std::span<const NodeId> old_id,
                                    NodeId nodes);

struct ImportOptions {
  /// Called once, when the import holds next to no memory and has made nothing that has a name.
  /// By default there is one cluster in the user's order.
  std::function<NodeOrder(const UnorderedGraph&)> order;
  CutRecord cut;  ///< Describes `order`.
  RowType feature_type = RowType::kFp32;
  /// The RAM that the import may add to the process, outside `order`. It changes no stored byte.
  int64_t memory = int64_t{256} << 20;
  std::shared_ptr<Disk> disk;
  Reporter reporter;  ///< Its progress is called at least every second, and may throw to stop.
  /// Part of a prepared copy's name. Set it if `order` is not the one that this build would compute
  /// from `cut`, as with clusters that come from a checkpoint.
  std::string order_name;
};

/// Writes `source`, without its separate graphs, into the empty `folder`; see
/// write_folder_atomically. No step holds the edges or the features in RAM. The result equals
/// load_dataset's, renumbered by permute. Returns how many listed edges were merged, as repeats of
/// another or of its reverse.
EdgeId write_dataset(const GraphSource& source, const std::filesystem::path& folder,
                     const ImportOptions& options);

/// A bound on the edges that `source` will have once stored. It reads them once unless they are
/// to stay directed, and is exact unless some repeat or only some have their reverse.
EdgeId count_stored_edges(const GraphSource& source, const Reporter& reporter = {});

struct ImportNeeds {
  int64_t least_memory = 0;  ///< For ImportOptions::memory.
  int64_t memory = 0;        ///< What it would really take of the memory on offer.
  int64_t dataset_bytes = 0;
  int64_t scratch_bytes = 0;  ///< The most at any time.
};

ImportNeeds import_needs(const GraphSource& source, EdgeId stored_edges,
                         const ImportOptions& options);

/// The prepared copy of a source in the cache folder's `datasets`. Processes may share it.
class PreparedEntry {
 public:
  /// Named by the source's origin and stamp, `options.cut` and `options.feature_type`. `source`
  /// must outlive it.
  PreparedEntry(const GraphSource& source, ImportOptions options);
  PreparedEntry(GraphSource&& source, ImportOptions options) = delete;

  /// Empty if nothing can be kept: there is no cache folder, or the source has no origin.
  const std::filesystem::path& folder() const;
  bool exists() const;
  /// Removes the drafts of killed processes, and the copies of the source's earlier states.
  void remove_leftovers() const;

  /// Opens the copy, and says so. If there is none, or it does not open, makes it first: one
  /// process does while the others wait, and copies of the source's earlier states are removed.
  /// The copy is not evicted while any of its files is open.
  /// Without `keep`, or where the cache cannot be written, a new copy lasts only while it is open.
  std::shared_ptr<const StoredDataset> open_or_make(bool keep) const;

 private:
  std::shared_ptr<const StoredDataset> open_existing(const std::shared_ptr<Disk>& disk,
                                                     const Reporter& faults) const;
  std::shared_ptr<const StoredDataset> make_under_lock(const ImportOptions& options) const;

  const GraphSource* source_;
  ImportOptions options_;
  std::filesystem::path folder_;
};

}  // namespace hindsight
