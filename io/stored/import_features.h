#pragma once

#include <span>

#include <hindsight/io/storage.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/import_step.h>
#include <hindsight/io/stored/sort_needs.h>

namespace hindsight {

/// Streams the features of `source`. Throws InputError unless each node comes once, in the form and
/// with the entries that the source declares, and with values that `type` can hold.
void stream_checked_features(const GraphSource& source, RowType type, const TakeFeatures& take);

/// Writes the features of `source`, if it has any, with each node's in row `new_id[node]`. Throws
/// InputError, naming node and column, for a value that `type` cannot hold.
void write_sorted_features(const GraphSource& source, std::span<const NodeId> new_id, RowType type,
                           ImportStep step);

/// The columns whose moments are stored beside the features: all, or none of very wide ones.
int64_t measured_columns(const GraphSource& source);

SortNeeds feature_sort_needs(const GraphSource& source, RowType type, int64_t memory);

}  // namespace hindsight
