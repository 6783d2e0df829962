#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include <hindsight/engine/plan/cuts.h>
#include <hindsight/engine/prepare/ordered_dataset.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/storage/resources.h>

namespace hindsight {

/// `options`, with what they leave open taken from `source` if that is a stored dataset.
TrainOptions with_stored_defaults(TrainOptions options, const GraphSource& source,
                                  const Resources& resources);

/// The way from a source to a dataset with a given cut. Its arguments must outlive it.
class Preparation {
 public:
  /// `held_bytes` of data stay in RAM meanwhile. Chooses the partitioner if `cut` leaves that open.
  /// A cut of 0 parts keeps the source's order.
  Preparation(const GraphSource& source, const Cut& cut, const TrainOptions& options,
              const Resources& resources, int64_t held_bytes);

  const Cut& cut() const { return cut_; }
  /// Whether a stored dataset with this cut is there already.
  bool done() const { return is_source_ || (keep_ && entry().exists()); }
  /// The edges that the dataset will have. The first call may read them.
  EdgeId edges() const;

  struct Needs {
    int64_t least_memory = 0;  ///< For the whole process, as is the next.
    int64_t memory = 0;
    int64_t dataset_bytes = 0;
    int64_t scratch_bytes = 0;

    /// Adds a dataset that is written after this one.
    void add(const Needs& next);
  };
  /// For writing the dataset, whether or not that is done.
  Needs needs() const;
  /// For making it in RAM instead.
  Needs needs_in_ram() const;
  /// Whether it should never reach the disk: none is stored yet, `placement` reads nothing of it
  /// from there, and there is room. Ranks rather share one copy, if it can be kept. They call this
  /// together.
  bool suits_ram(const Placement& placement) const;
  /// Frees the disk of what killed and outdated preparations left, before room is counted.
  void remove_leftovers() const { entry().remove_leftovers(); }
  /// Where `store` would write it.
  std::filesystem::path folder() const;

  /// The source itself if it has this cut, and otherwise the cache's copy, made if need be. Ranks
  /// call it together, and the first makes a copy that all can find.
  std::shared_ptr<const StoredDataset> store() const;
  OrderedDataset open(bool in_ram) const;
  EdgeId write(const std::filesystem::path& folder) const;  ///< See write_dataset.

 private:
  void insist_on(const Partition& kept);
  PreparedEntry entry() const { return {*source_, import_}; }
  EdgeId edges_both_ways() const {
    return edges() * (source_->directed && !source_->symmetric ? 2 : 1);
  }

  const GraphSource* source_;
  const TrainOptions* options_;
  const Resources* resources_;
  Cut cut_;
  int64_t base_bytes_;
  bool keep_;
  bool is_source_ = false;
  ImportOptions import_;
  mutable std::optional<EdgeId> edges_;
};

}  // namespace hindsight
