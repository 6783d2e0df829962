#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <hindsight/io/storage.h>
#include <hindsight/io/table_options.h>

namespace hindsight {

class ClusterBatches;

/// Internal. How a training run batches other graphs.
struct TrainedBatches {
  int64_t cluster_nodes = 1;
  int64_t whole_nodes = 1;  ///< The most in a batch of whole graphs.

  static TrainedBatches of(const ClusterBatches& plan, bool batch_statistics);
};

/// The size of a learned table. All is 0 where there is none.
struct EmbeddingShape {
  int64_t rows = 0;
  int64_t dim = 0;
  int64_t id_width = 0;  ///< Id features of each node; 0 if each node is its own id.

  /// The columns that it adds to a node's features.
  int64_t columns() const { return dim * (id_width > 0 ? id_width : 1); }
};

/// What is done to the features of every graph in a run, as measured on the training graph.
struct FeatureScale {
  /// What standardising subtracts from each column, and then divides it by. Empty for none.
  std::vector<double> means;
  std::vector<float> deviations;
  /// The features of a node that has no row: the columns' means. Empty for zeros.
  std::vector<double> stand_ins;
  /// Whether the features were sparse. Columns that were mostly 0 are then not shifted.
  bool sparse = false;

  bool densifies() const { return !means.empty() && !sparse; }
};

/// What a checkpoint remembers of the graph that it was trained on.
struct TrainedGraph {
  int64_t nodes = 0;
  int64_t feature_width = 0;
  ColumnNames column_names;
  int64_t classes = 0;
  bool multi_label = false;
  std::vector<std::string> label_names;  ///< Empty if the classes are numbers.
  TrainedBatches batches;                ///< Internal.
  std::string checksum;                  ///< Of its stored dataset, if it had one.
  std::string fingerprint;               ///< Changes with the data, its splits or its clusters.
  int64_t epochs = 0;                    ///< That were complete.
  int64_t attribute_width = 0;           ///< Of its edges.
  EmbeddingShape table;
  FeatureScale feature_scale;
  bool weighted = false;

  /// What the model was built with.
  int64_t input_width() const { return feature_width + table.columns(); }
};

/// Throws InputError if `checkpoint` is missing or damaged.
TrainedGraph read_trained_graph(const std::filesystem::path& checkpoint,
                                const DiskOptions& disk = {});

}  // namespace hindsight
