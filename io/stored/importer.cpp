#include <algorithm>
#include <functional>
#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/source/edge_changes.h>
#include <hindsight/io/source/source_checks.h>
#include <hindsight/io/stored/import_features.h>
#include <hindsight/io/stored/importer.h>

namespace hindsight {
namespace {

void check_import(const GraphSource& source, const ImportOptions& options) {
  if (source.num_nodes <= 0) throw InputError("{} has no nodes", source.name);
  validate_nodes(source);
  require_range<int64_t>("attribute_width", source.attribute_width, 0, kMostAttributeColumns);
  if (options.feature_type == RowType::kInt8) {
    throw InputError("features cannot be stored as int8; choose fp32, fp16 or bf16");
  }
  const int64_t least = import_needs(source, source.listed_edges, options).least_memory;
  if (options.memory < least) {
    throw InputError("importing {} takes at least {} of memory, but it may use only {}",
                     source.name, readable_bytes(least), readable_bytes(options.memory));
  }
}

ArrayMaker scratch_arrays(const std::shared_ptr<Disk>& disk) {
  return [disk](std::string_view) {
    return StoredArray{.file = BlockFile::scratch(disk),
                       .name = fmt::format("a scratch file in {}", disk->scratch_folder().string()),
                       .remedy = "run again"};
  };
}

template <typename Values>
void write_whole_array(StoredArray array, const Values& values) {
  ArrayWriter writer(std::move(array));
  writer.append_values(values);
  writer.finish();
}

template <typename T>
void write_rows_in_order(const std::vector<T>& values, int64_t width,
                         std::span<const NodeId> old_id, std::string_view file, ImportStep& step) {
  const auto count = static_cast<NodeId>(old_id.size());
  ArrayWriter writer(step.make_array(file));
  for (NodeRange nodes; nodes.end < count;) {
    nodes = next_dense_piece(count, width, nodes.end);
    for (const NodeId old : old_id.subspan(nodes.begin, nodes.size())) {
      writer.append_values(std::span(values).subspan(old * width, width));
    }
    step.progress.advance(nodes.size());
  }
  writer.finish();
}

void write_node_arrays(const GraphSource& source, const NodeOrder& order,
                       std::span<const NodeId> new_id, ImportStep step) {
  write_whole_array(step.make_array(kClustersFile), order.clusters.offsets);
  write_whole_array(step.make_array(kUserIdsFile), order.old_id);
  if (source.node_names)
    write_whole_array(step.make_array(kNodeNamesFile), source.node_names->text());
  if (!source.rowless.empty()) write_whole_array(step.make_array(kRowlessFile), source.rowless);
  if (const IdFeatures& ids = source.id_features; ids.width > 0) {
    write_rows_in_order(ids.values, ids.width, order.old_id, kIdFeaturesFile, step);
  }
  if (!source.labels.values.empty()) {
    write_rows_in_order(source.labels.values, source.labels.width(), order.old_id, kLabelsFile,
                        step);
    std::vector<uint8_t> flags(source.num_nodes);
    for (const NodeId node : source.splits.train) flags[new_id[node]] |= 1U;
    for (const NodeId node : source.splits.val) flags[new_id[node]] |= 2U;
    for (const NodeId node : source.splits.test) flags[new_id[node]] |= 4U;
    write_whole_array(step.make_array(kSplitsFile), flags);
  }
  step.progress.finish();
}

}  // namespace

std::vector<NodeId> checked_new_ids(const Clusters& clusters, std::span<const NodeId> old_id,
                                    NodeId nodes) {
  const std::vector<NodeId>& offsets = clusters.offsets;
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != nodes ||
      std::ranges::adjacent_find(offsets, std::greater_equal()) != offsets.end()) {
    throw InputError("the order's cluster offsets must rise from 0 to {}", nodes);
  }
  if (std::ssize(old_id) != nodes) {
    throw InputError("the order numbers {} nodes, but the graph has {}", old_id.size(), nodes);
  }
  std::vector<NodeId> new_id(nodes, -1);
  for (NodeId node = 0; node < nodes; ++node) {
    const NodeId old = old_id[node];
    if (old < 0 || old >= nodes || new_id[old] >= 0) {
      throw InputError("the order lists node {}, but must list each of 0 to {} once", old,
                       nodes - 1);
    }
    new_id[old] = node;
  }
  return new_id;
}

Importer::Importer(const GraphSource& source, ImportOptions options)
    : source_(&source), options_(std::move(options)), budgets_(sort_budgets(source, options_)) {
  check_import(source, options_);
  if (!options_.disk) options_.disk = std::make_shared<Disk>(DiskOptions(), options_.reporter);
  if (!options_.order) {
    order_ = {.clusters = {{0, source.num_nodes}}, .old_id = ids_in({0, source.num_nodes})};
    return;
  }
  unordered_ = sort_listed_edges(budgets_.before, scratch_arrays(options_.disk));
  release_free_heap();
  order_ = ask_for_order(*unordered_);
  release_free_heap();
}

ImportStep Importer::step(std::string_view task, int64_t items, int64_t memory,
                          ArrayMaker make) const {
  return {.memory = memory,
          .disk = options_.disk,
          .make_array = std::move(make),
          .progress = Progress(options_.reporter, task, 2 * items)};
}

SortedEdges Importer::sort_listed_edges(int64_t memory, ArrayMaker make) const {
  const Pairing pairing = pairing_of(*source_);
  EdgeBalance listed;
  const auto edges = [&](const TakeEdges& take) {
    stream_checked_edges(*source_, [&](const EdgeChunk& chunk) {
      if (pairing == Pairing::kUndirected) listed.add(chunk);
      take(chunk);
    });
  };
  SortedEdges sorted =
      write_sorted_edges(edges, listed_shape(*source_), pairing,
                         step("sorting edges", source_->listed_edges, memory, std::move(make)));
  if (pairing == Pairing::kUndirected) {
    const EdgeChanges changes{.listed = listed.edges(),
                              .listed_both_ways = listed.mirrored(),
                              .now = sorted.balance.edges(),
                              .loops = sorted.balance.loops(),
                              .mixed_pairs = sorted.repeated_pairs};
    report_edge_changes(source_->name, changes, options_.reporter);
    sorted.merged = changes.merged();
  }
  return sorted;
}

NodeOrder Importer::ask_for_order(const SortedEdges& graph) const {
  const auto edges = stored_topology(graph.matrix, graph.balance.symmetric());
  auto undirected = graph.balance.symmetric() && graph.repeated_pairs == 0 ? edges : nullptr;
  const auto make_undirected = [&] {
    if (undirected) return undirected;
    StoredMatrix pairs = graph.matrix;
    pairs.shape.valued = false;
    pairs.shape.attribute_width = 0;
    const SortedEdges sorted = write_sorted_edges(
        [&](const TakeEdges& take) { pairs.stream_entries(take); }, pairs.shape,
        Pairing::kUndirected,
        step("pairing edges", pairs.shape.entries, budgets_.before, scratch_arrays(options_.disk)));
    undirected = stored_topology(sorted.matrix, true);
    return undirected;
  };
  return options_.order(
      {.edges = edges, .num_edges = graph.balance.edges(), .undirected = make_undirected});
}

SortedEdges Importer::write_edges(std::span<const NodeId> new_id, ArrayMaker make) {
  if (!unordered_) return sort_listed_edges(budgets_.after, std::move(make));
  const StoredMatrix matrix = std::move(unordered_->matrix);
  const EdgeId merged = unordered_->merged;
  unordered_.reset();
  SortedEdges ordered = write_sorted_edges(
      [&](const TakeEdges& take) { matrix.stream_entries(renumbering(new_id, take)); },
      matrix.shape, Pairing::kAsListed,
      step("writing edges", matrix.shape.entries, budgets_.after, std::move(make)));
  ordered.merged = merged;
  return ordered;
}

StoredParts Importer::write(const std::filesystem::path& folder) {
  const GraphSource& source = *source_;
  StoredParts parts{.manifest = draft_manifest(source, options_)};
  const ArrayMaker make = [&](std::string_view file) {
    return parts.arrays[std::string(file)] =
               folder.empty()
                   ? scratch_arrays(options_.disk)(file)
                   : StoredArray{.file = BlockFile::create(options_.disk, folder / file)};
  };

  const std::vector<NodeId> new_id =
      checked_new_ids(order_.clusters, order_.old_id, source.num_nodes);
  write_node_arrays(source, order_, new_id, step("writing labels", source.num_nodes, 0, make));
  parts.manifest.clusters = std::exchange(order_, {}).clusters.count();
  release_free_heap();

  const SortedEdges edges = write_edges(new_id, make);
  DatasetFacts& facts = parts.manifest.facts;
  facts.edges = edges.balance.edges();
  facts.loops = edges.balance.loops();
  merged_edges_ = edges.merged;
  facts.isolated = edges.isolated;
  facts.symmetric = edges.balance.symmetric();
  release_free_heap();

  const int64_t values = facts.feature_entries.value_or(facts.nodes * facts.feature_width);
  write_sorted_features(source, new_id, options_.feature_type,
                        step("writing features", values, budgets_.after, make));

  Progress syncing(options_.reporter, "syncing the dataset", std::ssize(parts.arrays));
  seal_parts(parts, [&] { syncing.advance(1); });
  syncing.finish();
  if (!folder.empty()) write_manifest(parts.manifest, folder);
  return parts;
}

EdgeId write_dataset(const GraphSource& source, const std::filesystem::path& folder,
                     const ImportOptions& options) {
  if (folder.empty()) throw InputError("write_dataset: the folder has no name");
  Importer importer(source, options);
  importer.write(folder);
  release_free_heap();
  return importer.merged_edges();
}

}  // namespace hindsight
