#pragma once

#include <hindsight/engine/storage/placement.h>
#include <hindsight/engine/storage/workload.h>
#include <hindsight/runtime/ranks.h>

// What several ranks add to the footprint of each.

namespace hindsight {

/// The batches that are announced to the other ranks before their turn: one step to read their rows
/// in, and one for those to travel.
constexpr int64_t kRoutedAhead = 2;

/// The buffers of a rank whose largest batch has `adjacency_bytes`, and whose histories and
/// gradient histories have so many bytes for a node. It assumes that every row that a batch reads
/// is another rank's, and that as many are served.
int64_t exchange_bytes(const Sizing& run, int64_t adjacency_bytes, int64_t history_row_bytes,
                       int64_t gradient_row_bytes);

/// Features travel as they are stored, unless they are scaled first.
RowType remote_feature_type(RowType stored, bool scaled);

/// The cache of other ranks' features, in an epoch with so many `reads`.
int64_t remote_cache_bytes(const Sizing& run, int64_t reads);

// Every rank plans for the largest share on any, so that all make the same choices. They must
// therefore call the functions in these results together.

ModelSize largest_on_any(const Ranks& ranks, ModelSize model);
CutSizes largest_on_any(const Ranks& ranks, CutSizes cut);
/// `sizes` may be null on all ranks but the first.
SampleSizes largest_on_any(const Ranks& ranks, SampleSizes sizes, int64_t layers);

}  // namespace hindsight
