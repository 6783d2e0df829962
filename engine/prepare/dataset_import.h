#pragma once

#include <filesystem>

#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/stored_dataset.h>
#include <hindsight/partition/partition.h>

namespace hindsight {

struct ImportResult {
  DatasetFacts facts;
  PartitionStats partition;
  EdgeId merged_edges = 0;  ///< See write_dataset. Counted only where a folder is given.
};

/// Stores `source`, with its separate graphs, in the new `folder`, within the options' memory. It
/// is cut only if the options say how. With no folder it prepares the cache's copy, as training
/// would.
ImportResult import_dataset(const GraphSource& source, const std::filesystem::path& folder,
                            TrainOptions options);

}  // namespace hindsight
