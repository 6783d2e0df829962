#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <hindsight/engine/schema.h>
#include <hindsight/io/storage.h>
#include <hindsight/io/table_options.h>

namespace hindsight {

/// How a training run batches other graphs.
struct TrainedBatches {
  int64_t cluster_nodes = 1;
  int64_t whole_nodes = 1;  ///< The most in a batch of whole graphs.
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
  Schema schema;  ///< Without what only the planner needs, such as the number of edges.
  TrainedBatches batches;
  std::string checksum;     ///< Of its edges and features in cluster order; see DatasetFacts.
  std::string fingerprint;  ///< Changes with the data, its splits or its clusters.
  int64_t epochs = 0;       ///< That were complete.
  EmbeddingShape embedding;
  FeatureScale feature_scale;
};

/// Throws InputError if `checkpoint` is missing or damaged.
TrainedGraph read_trained_graph(const std::filesystem::path& checkpoint,
                                const DiskOptions& disk = {});

}  // namespace hindsight
