#include <algorithm>

#include <hindsight/core/budget.h>
#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/stored/import_features.h>
#include <hindsight/io/stored/importer.h>

namespace hindsight {
namespace {

int64_t in_whole_blocks(int64_t bytes) {
  return (bytes + BlockFile::kBlockBytes - 1) / BlockFile::kBlockBytes * BlockFile::kBlockBytes;
}

int64_t stored_bytes(const GraphSource& source, EdgeId edges, const ImportOptions& options) {
  Manifest manifest = draft_manifest(source, options);
  manifest.facts.edges = edges;
  int64_t bytes = BlockFile::kBlockBytes + (32 * std::ssize(source.feature_bases));
  for (const std::string& name : manifest.label_names) bytes += std::ssize(name) + 8;
  for (const auto& [key, names] : manifest.facts.column_names) {
    for (const std::string& name : names) bytes += std::ssize(name) + 12;
  }
  for (const ArrayShape& shape : array_shapes(manifest)) {
    const int64_t contents = shape.rows * shape.row_bytes;
    bytes += in_whole_blocks(contents) + in_whole_blocks(BlockFile::index_bytes(contents) + 64);
  }
  return bytes;
}

int64_t scratch_graph_bytes(const MatrixShape& shape) {
  return in_whole_blocks((shape.rows + 1) * int64_t{sizeof(EdgeId)}) +
         ((shape.valued ? 2 : 1) * in_whole_blocks(shape.entries * int64_t{sizeof(NodeId)})) +
         in_whole_blocks(shape.entries * shape.attribute_width * int64_t{sizeof(float)});
}

// The RAM that an import takes beside its sorter: buffers for the disk, the streams and the
// writers, and the checksums of every open file. A small graph never fills the buffers.
int64_t import_overhead(const GraphSource& source, const ImportOptions& options) {
  constexpr int64_t kPiecesBytes = 3 * kMiB;
  constexpr int64_t kBuffersBytes = Disk::kBytesPerCall + (3 * ArrayWriter::kBufferBytes);
  // The dataset, an unordered copy of it and sorted runs of twice its size.
  const int64_t files = 4 * stored_bytes(source, 2 * source.listed_edges, options);
  const int64_t rows = source.pass_bytes +
                       (source.feature_entries ? 0 : 32 * source.feature_width) +
                       (MomentsTally::kBytesPerColumn * measured_columns(source));
  // Attributes have pieces of their own, and are written both by the sorter and after it.
  const int64_t attributes =
      source.attribute_width == 0
          ? 0
          : (32 * source.attribute_width) +
                std::min(files, (2 * kMiB) + (2 * ArrayWriter::kBufferBytes));
  return kPiecesBytes + rows + attributes + std::min(kBuffersBytes, files) +
         BlockFile::index_bytes(files);
}

// The new ids, and a flag for each node whose features have come.
int64_t renumbering_bytes(int64_t nodes) { return (nodes * int64_t{sizeof(NodeId)}) + (nodes / 8); }

}  // namespace

Manifest draft_manifest(const GraphSource& source, const ImportOptions& options) {
  const bool labelled = !source.labels.values.empty();
  return {
      .facts = {.nodes = source.num_nodes,
                .weighted = listed_shape(source).valued,
                .attribute_width = source.attribute_width,
                .directed = source.directed,
                .feature_width = source.imported_feature_width(),
                .column_names = source.column_names,
                .feature_entries = source.feature_width > 0 ? source.feature_entries : std::nullopt,
                .id_feature_width = source.id_features.width,
                .feature_type = options.feature_type,
                .normalized = source.normalized,
                .feature_bases = source.feature_bases,
                .cut = options.cut},
      .clusters = std::min<int64_t>(options.cut.parts, source.num_nodes),
      .classes = labelled ? source.labels.num_classes : 0,
      .multi_label = source.labels.multi_label,
      .label_names = source.labels.names,
      .ranked = source.labels.ranked,
      .has_moments = measured_columns(source) > 0,
      .rowless = std::ssize(source.rowless),
      .node_name_bytes = source.node_names ? std::ssize(source.node_names->text()) : 0,
      .split_seed = source.split_seed};
}

SortBudgets sort_budgets(const GraphSource& source, const ImportOptions& options) {
  const int64_t before = options.memory - import_overhead(source, options);
  return {.before = before, .after = before - renumbering_bytes(source.num_nodes)};
}

EdgeId count_stored_edges(const GraphSource& source, const Reporter& reporter) {
  if (pairing_of(source) == Pairing::kAsListed) return source.listed_edges;
  Progress progress(reporter, "counting edges", source.listed_edges);
  EdgeBalance pairs;
  stream_checked_edges(source, [&](const EdgeChunk& edges) {
    pairs.add({.sources = edges.sources, .targets = edges.targets, .attributes = edges.attributes});
    progress.advance(std::ssize(edges.sources));
  });
  progress.finish();
  return pairs.mirrored() ? pairs.edges() : (2 * pairs.edges()) - pairs.loops();
}

ImportNeeds import_needs(const GraphSource& source, EdgeId stored_edges,
                         const ImportOptions& options) {
  const SortBudgets budgets = sort_budgets(source, options);
  const MatrixShape first_shape = sorted_shape(listed_shape(source), pairing_of(source));
  MatrixShape graph = first_shape;
  graph.entries = stored_edges;
  const bool may_pair = source.directed || source.attribute_width > 0;
  const MatrixShape pairs{graph.rows, graph.columns, may_pair ? 2 * stored_edges : 0};

  // Without an order, the first sort is the only one, and comes after the renumbering.
  const bool ordered = static_cast<bool>(options.order);
  const SortNeeds first = EdgeSorter::needs(first_shape, ordered ? budgets.before : budgets.after);
  const SortNeeds paired = ordered ? EdgeSorter::needs(pairs, budgets.before) : SortNeeds();
  const SortNeeds second = ordered ? EdgeSorter::needs(graph, budgets.after) : first;
  const SortNeeds features = feature_sort_needs(source, options.feature_type, budgets.after);

  const int64_t nodes = source.num_nodes;
  const int64_t overhead = import_overhead(source, options);
  const int64_t node_arrays =
      (((2 * nodes) + draft_manifest(source, options).clusters) * int64_t{sizeof(NodeId)}) + nodes;
  const int64_t least_sort =
      std::max({first.least_memory, paired.least_memory, features.least_memory});
  ImportNeeds needs{
      .least_memory = overhead + std::max(node_arrays, renumbering_bytes(nodes) + least_sort),
      .memory = overhead +
                std::max({first.memory, paired.memory, node_arrays,
                          renumbering_bytes(nodes) + std::max(second.memory, features.memory)}),
      .dataset_bytes = stored_bytes(source, stored_edges, options),
      .scratch_bytes = std::max(first.scratch_bytes, features.scratch_bytes)};
  if (ordered) {
    const int64_t pairing = may_pair ? paired.scratch_bytes + scratch_graph_bytes(pairs) : 0;
    const int64_t sorts = std::max({first.scratch_bytes, pairing, second.scratch_bytes});
    needs.scratch_bytes = std::max(needs.scratch_bytes, scratch_graph_bytes(graph) + sorts);
  }
  return needs;
}

}  // namespace hindsight
