#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/reorder.h>
#include <hindsight/engine/prepare/ordered_dataset.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/source/source_checks.h>
#include <hindsight/io/stored/import_edges.h>
#include <hindsight/io/stored/import_features.h>
#include <hindsight/io/stored/in_ram.h>

namespace hindsight {

namespace {

// The checked features of `source`, under the numbers that `order` gives their nodes.
FeatureStream renumbered_features(const GraphSource& source, RowType type, const Clusters& clusters,
                                  std::span<const NodeId> order) {
  return [&source, type,
          new_id = checked_new_ids(clusters, order, source.num_nodes)](const TakeFeatures& take) {
    std::vector<NodeId> renumbered;
    stream_checked_features(source, type, [&](std::span<const NodeId> nodes, const Features& rows) {
      renumbered.clear();
      for (const NodeId node : nodes) renumbered.push_back(new_id[node]);
      take(renumbered, rows);
    });
  };
}

void fill_store(RowStore& store, const FeatureStream& features, const Reporter& reporter) {
  Progress progress(reporter, "reading features", store.rows());
  std::vector<RowBlock> blocks;
  features([&](std::span<const NodeId> nodes, const Features& rows) {
    blocks.clear();
    for (const NodeId node : nodes)
      blocks.push_back({.batch_row = std::ssize(blocks), .store_row = node, .count = 1});
    store.write(blocks, rows.values.data());
    progress.advance(std::ssize(nodes));
  });
  progress.finish();
}

void round_to(RowType type, std::vector<float>& values) {
  if (type == RowType::kFp32 || values.empty()) return;
  std::vector<std::byte> encoded(row_bytes(type, std::ssize(values)));
  encode_row(type, values, encoded.data());
  decode_row(type, encoded.data(), values);
}

}  // namespace

OrderedDataset::OrderedDataset(std::shared_ptr<const StoredDataset> stored)
    : stored_(std::move(stored)), clusters_(stored_->clusters()) {}

OrderedDataset::OrderedDataset(const GraphSource& source, const Cut& cut,
                               const TrainOptions& options) {
  if (source.num_nodes <= 0) throw InputError("{} has no nodes", source.name);
  validate_nodes(source);
  {
    auto listed = std::make_shared<Graph>(collect_edges(
        source, [&](const TakeEdges& take) { stream_checked_edges(source, take); },
        options.reporter));
    if (pairing_of(source) == Pairing::kUndirected)
      *listed = settle_edges(std::move(*listed), source.name, options.reporter);
    Partition partition =
        apply_cut(cut, {.edges = listed, .num_edges = listed->num_edges()}, options);
    edges_ = std::make_shared<const Graph>(permute(*listed, partition));
    clusters_ = std::move(partition.clusters);
    order_ = std::move(partition.old_id);
  }
  release_free_heap();
  // They are about to divide the clusters among them.
  require_same(options.ranks, "datasets",
               fmt::format("{} edges in {} clusters", num_edges(), clusters_.count()));
}

void OrderedDataset::read_features(const GraphSource& source, const TrainOptions& options) {
  if (stored_) return;
  const RowType type = options.storage.feature_type.value_or(RowType::kFp32);
  const int64_t width = source.imported_feature_width();
  const FeatureStream features = renumbered_features(source, type, clusters_, order_);
  DatasetChecksum checksum(source, type, clusters_, order_, *edges_);
  MomentsTally tally(width);
  if (width > 0 && source.feature_entries) {
    Features all = collect_features(source, features, options.reporter);
    tally.add(all);
    checksum.add(all);
    round_to(type, all.values);
    sparse_ = std::make_shared<const Features>(std::move(all));
  } else if (width > 0) {
    if (takes_spare_rows(source, type)) {
      const auto rows = std::make_shared<std::vector<float>>(std::move(*source.spare_rows));
      gather_rows_in_place(*rows, width, order_);
      dense_ = ram_store(source.num_nodes, width, {rows, rows->data()});
    } else {
      dense_ = packed_store(source.num_nodes, width, type);
      fill_store(*dense_, features, options.reporter);
    }
    Features piece{.width = width};
    for (NodeRange rows; rows.end < source.num_nodes;) {
      rows = next_dense_piece(source.num_nodes, width, rows.end);
      piece.values.resize(rows.size() * width);
      dense_->gather(ids_in(rows), piece.values.data());
      tally.add(piece);
      checksum.add(piece);
    }
  }
  moments_ = tally.finish();
  checksum_ = checksum.finish();
  require_same(options.ranks, "datasets", fmt::format("the checksum {}", checksum_));
}

std::shared_ptr<const Graph> OrderedDataset::edges_in_ram() const {
  return stored_ ? std::make_shared<const Graph>(stored_->graph()) : edges_;
}

std::shared_ptr<RowStore> OrderedDataset::dense_rows(const CacheOptions& cache) const {
  if (!stored_) return dense_;
  const DatasetFacts& facts = stored_->facts();
  return file_store(stored_->dense_features(), facts.nodes, facts.feature_width, facts.feature_type,
                    cache);
}

FeatureLookup OrderedDataset::sparse_rows() const {
  return [stored = stored_, held = sparse_](std::span<const NodeId> nodes) {
    return stored ? stored->sparse_features(nodes) : sparse_rows_of(*held, nodes);
  };
}

}  // namespace hindsight
