#include <algorithm>

#include <hindsight/engine/plan/defaults.h>
#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/io/rows/row_cache.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

int64_t exchange_bytes(const Workload& work, const TrainOptions& options,
                       const ExchangeSizes& sizes) {
  constexpr int64_t kRouteBytesPerRow = 64;
  const Schema& graph = work.graph;
  const int64_t rows = std::max(sizes.halo, sizes.sampled_nodes);
  const int64_t waiting = kRoutedAhead * (sizes.adjacency_bytes + (rows * kRouteBytesPerRow));
  // Sent, received and assembled, for two batches; and as they are read for a third.
  const int64_t features = 7 * graph.batch_feature_bytes(rows);
  const int64_t histories =
      sizes.halo * ((2 * sizes.history_row_bytes) + (4 * sizes.gradient_row_bytes));
  const int64_t table =
      4 * (4 * options.embedding.dim) * std::min(work.table.rows, rows * graph.node_ids);
  // The buckets, and the transport's own room to add them up in.
  const int64_t gradients = work.trains ? 2 * work.model.parameter_bytes : 0;
  // A prediction's scores or embeddings, from every rank at once.
  int64_t result_width = work.model.classes;
  if (!work.model.history_widths.empty())
    result_width = std::max(result_width, work.model.history_widths.back());
  const int64_t results = work.trains ? 0 : 4 * result_width * sizes.own * (work.ranks + 1);
  return waiting + features + histories + table + gradients + results + (4 * work.table.rows);
}

RowType remote_feature_type(RowType stored, bool scaled) {
  return scaled ? RowType::kFp32 : stored;
}

int64_t remote_cache_bytes(const Schema& graph, const TrainOptions& options, int64_t rows,
                           int64_t reads) {
  if (rows == 0) return 0;
  // Whether to standardise may be decided only after the plan.
  const RowType type =
      remote_feature_type(graph.feature_type, options.standardize_features != false);
  const bool planned = feature_cache_policy(options) == CachePolicy::kPlanned;
  return RowCache::bytes(rows, graph.nodes, row_bytes(type, graph.feature_width)) +
         (planned ? ReadSchedule::bytes(graph.nodes, reads) : 0);
}

}  // namespace hindsight
