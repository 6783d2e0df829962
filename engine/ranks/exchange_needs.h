#pragma once

#include <hindsight/engine/train_options.h>
#include <hindsight/engine/storage/workload.h>

// What several ranks add to the footprint of each.

namespace hindsight {

/// The batches that are announced to the other ranks before their turn: one step to read their rows
/// in, and one for those to travel.
constexpr int64_t kRoutedAhead = 2;

/// The largest sizes in a rank's step.
struct ExchangeSizes {
  int64_t own = 0;
  int64_t halo = 0;
  int64_t sampled_nodes = 0;
  int64_t adjacency_bytes = 0;
  // Of a node, in all histories.
  int64_t history_row_bytes = 0;
  int64_t gradient_row_bytes = 0;
};

/// As if every row that a batch reads were another rank's, and as many were served.
int64_t exchange_bytes(const Workload& work, const TrainOptions& options,
                       const ExchangeSizes& sizes);

/// Features travel as they are stored, unless they are scaled first.
RowType remote_feature_type(RowType stored, bool scaled);

/// Of a cache of so many `rows`, in an epoch with so many `reads`.
int64_t remote_cache_bytes(const Schema& graph, const TrainOptions& options, int64_t rows,
                           int64_t reads);

}  // namespace hindsight
