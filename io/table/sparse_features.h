#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include <hindsight/io/source/source.h>
#include <hindsight/io/stored/edge_spool.h>
#include <hindsight/io/table/columns.h>
#include <hindsight/io/table/id_dictionary.h>

namespace hindsight::table {

inline bool is_sparse_column(float number) {
  return number >= 0 && number < kMostListedColumns && number == std::floor(number);
}

/// Sparse features as a file lists them.
struct ListedFeatures {
  std::string name;
  EdgeSpool entries;  ///< With columns for sources, and the codes of ids for targets.
  IdSet nodes;
  int64_t width = 0;
  std::vector<double> bases;  ///< What was taken off the first columns; see choose_bases.

  void add(IdCode id, int32_t column, float value) {
    entries.add(column, id, value);
    width = std::max(width, int64_t{column} + 1);
  }
};

bool is_json(const text::TextFile& file);
/// An object from each id to the list of its columns that are 1.
ListedFeatures read_json_features(const text::TextFile& file, IdDictionary& ids,
                                  const LoadOptions& options);

/// Whether a features' table has rows of `node,feature,value`. Throws InputError if it may.
bool holds_triples(const Columns& table, const TableOptions& options);
ListedFeatures read_feature_triples(const Columns& table, IdDictionary& ids,
                                    const LoadOptions& options);

/// Sorts the entries into rows and merges repeats. Throws InputError if those disagree.
void add_sparse_features(const ListedFeatures& listed, const Numbering& numbering,
                         const LoadOptions& options, GraphSource& graph);

}  // namespace hindsight::table
