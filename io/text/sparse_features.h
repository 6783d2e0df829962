#pragma once

#include <cstdint>
#include <string>

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/text/edge_spool.h>
#include <hindsight/io/text/layout.h>
#include <hindsight/io/text/numbering.h>

namespace hindsight::text {

/// A model has weights for every column up to the highest.
inline constexpr int64_t kMostSparseColumns = int64_t{1} << 24;

/// Sparse features as a file lists them.
struct ListedFeatures {
  std::string file;
  EdgeSpool entries;  ///< With columns for sources, and the codes of ids for targets.
  IdSet nodes;
  int64_t width = 0;
};

bool is_json(const TextFile& file);
/// An object from each id to the list of its columns that are 1.
ListedFeatures read_json_features(const TextFile& file, IdDictionary& ids,
                                  const LoadOptions& options);

/// Whether a features' table has rows of `node,feature,value`. Throws InputError if it may.
bool holds_triples(const Layout& layout, const TableOptions& options);
ListedFeatures read_feature_triples(const Layout& layout, IdDictionary& ids,
                                    const LoadOptions& options);

/// Sorts the entries into rows and merges repeats. Throws InputError if those disagree.
void add_sparse_features(const ListedFeatures& listed, const Numbering& numbering,
                         const LoadOptions& options, GraphSource& graph);

}  // namespace hindsight::text
