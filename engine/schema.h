#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// The ids that each node has learned vectors for: its id features, or else itself if it has no
/// features.
inline int64_t ids_per_node(int64_t feature_width, int64_t id_width) {
  return feature_width == 0 && id_width == 0 ? 1 : id_width;
}

/// The size of the learned vectors. All is 0 where there are none.
struct EmbeddingShape {
  int64_t rows = 0;
  int64_t dim = 0;
  int64_t id_width = 0;  ///< Id features of each node; 0 if each node is its own id.

  /// The columns that it adds to a node's features.
  int64_t columns() const { return dim * (id_width > 0 ? id_width : 1); }
};

/// What a graph holds, without the values. Models are built from it, memory is planned from it,
/// and a checkpoint keeps it to hold other graphs against.
struct Schema {
  int64_t nodes = 0;
  EdgeId edges = 0;
  bool weighted = false;
  int64_t feature_width = 0;
  std::optional<int64_t> feature_entries;  ///< If the features are sparse.
  RowType feature_type = RowType::kFp32;
  int64_t label_bytes = 0;      ///< With the splits.
  int64_t attribute_width = 0;  ///< Of the edges.
  int64_t id_width = 0;
  int64_t learned_width = 0;  ///< The columns that learned vectors add to a node's features.
  bool fetched = false;       ///< Whether the features stay with the source, and count as on disk.
  bool standardized = false;  ///< Whether batches may be standardised, which fills sparse rows.
  Labels labels;              ///< Without their values.
  ColumnNames column_names;

  /// The learned vectors that each node reads.
  int64_t node_ids() const { return ids_per_node(feature_width, id_width); }
  int64_t input_width() const { return feature_width + learned_width; }
  /// As scored by a model of `trained`, whose scaling it shares. `standardize` may be undecided.
  Schema scored_beside(const Schema& trained, std::optional<bool> standardize) const;
  bool sparse_batches() const { return feature_entries && !standardized; }

  int64_t topology_bytes() const;
  int64_t feature_bytes() const;
  /// The features of so many rows in a batch.
  int64_t batch_feature_bytes(int64_t rows) const;
};

/// The edges are counted as they are listed.
Schema schema_of(const GraphSource& source, const TrainOptions& options);

/// The validation and test graphs that `source` has.
std::vector<const GraphSource*> separate_graphs(const GraphSource& source);

/// The RAM that a source and its separate graphs hold.
int64_t source_bytes(const GraphSource& source);

/// Throws InputError if `rules` ask for edge attributes, and the graph has none.
void require_attributes(std::string_view name, int64_t attribute_width, const EdgeRules& rules);

}  // namespace hindsight
