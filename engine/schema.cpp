
#include <hindsight/core/error.h>
#include <hindsight/engine/schema.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

namespace {

int64_t bytes_of_labels(const GraphSource& source) {
  const Splits& splits = source.splits;
  return 4 * (std::ssize(source.labels.values) + std::ssize(splits.train) + std::ssize(splits.val) +
              std::ssize(splits.test));
}

}  // namespace

Schema Schema::scored_beside(const Schema& trained, std::optional<bool> standardize) const {
  Schema size = *this;
  size.standardized = standardize != false && !trained.feature_entries;
  return size;
}

int64_t Schema::topology_bytes() const {
  return (8 * nodes) + (edges * ((weighted ? 8 : 4) + (4 * attribute_width)));
}

int64_t Schema::feature_bytes() const {
  if (feature_entries) return 8 * (nodes + *feature_entries);
  return nodes * row_bytes(feature_type, feature_width);
}

int64_t Schema::batch_feature_bytes(int64_t rows) const {
  if (sparse_batches()) return 8 * rows * (2 + (feature_entries.value_or(0) / nodes));
  return 4 * rows * feature_width;
}

Schema schema_of(const GraphSource& source, const TrainOptions& options) {
  const Labels& labels = source.labels;
  const int64_t ids = source.id_features.width;
  return {.nodes = source.num_nodes,
          .edges = source.listed_edges,
          .weighted = source.weighted && source.listed_edges > 0,
          .feature_width = source.feature_width,
          .feature_entries = source.feature_entries,
          .feature_type = options.storage.feature_type.value_or(RowType::kFp32),
          .label_bytes = bytes_of_labels(source),
          .attribute_width = source.attribute_width,
          .id_width = ids,
          .learned_width = options.embedding.dim * ids_per_node(source.feature_width, ids),
          .fetched = static_cast<bool>(source.feature_lookup),
          .labels = {labels.num_classes, labels.multi_label, {}, labels.names, labels.ranked},
          .column_names = source.column_names};
}

std::vector<const GraphSource*> separate_graphs(const GraphSource& source) {
  std::vector graphs{source.val_data.get(), source.test_data.get()};
  std::erase(graphs, nullptr);
  return graphs;
}

int64_t source_bytes(const GraphSource& source) {
  int64_t bytes = source.held_bytes + bytes_of_labels(source);
  for (const GraphSource* graph : separate_graphs(source))
    bytes += graph->held_bytes + bytes_of_labels(*graph);
  return bytes;
}

void require_attributes(std::string_view name, int64_t attribute_width, const EdgeRules& rules) {
  if (!rules.attributes || attribute_width > 0) return;
  throw InputError(
      "the model reads edge attributes, but {} has none; give them as edge_attr.npy or with "
      "attribute-columns, or choose another model",
      name);
}

}  // namespace hindsight
