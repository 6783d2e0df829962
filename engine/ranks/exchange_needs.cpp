#include <algorithm>
#include <utility>

#include <hindsight/engine/ranks/exchange_needs.h>
#include <hindsight/io/rows/row_cache.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

template <typename Step>
Step largest_step(const Ranks& ranks, Step step) {
  return [ranks, step = std::move(step)](const auto& shape) {
    StepBytes bytes = step(shape);
    ranks.together().max_each({&bytes.training, &bytes.inference});
    return bytes;
  };
}

}  // namespace

int64_t exchange_bytes(const Sizing& run, int64_t adjacency_bytes, int64_t history_row_bytes,
                       int64_t gradient_row_bytes) {
  const Workload& work = run.work;
  if (work.ranks == 1) return 0;
  const BatchShape& batch = run.batches.largest;
  constexpr int64_t kRouteBytesPerRow = 64;
  const Schema& graph = work.graph;
  const int64_t rows = std::max(batch.halo, run.batches.sampled_nodes());
  const int64_t waiting = kRoutedAhead * (adjacency_bytes + (rows * kRouteBytesPerRow));
  // Sent, received and assembled, for two batches; and as they are read for a third.
  const int64_t features = 7 * graph.batch_feature_bytes(rows);
  const int64_t histories = batch.halo * ((2 * history_row_bytes) + (4 * gradient_row_bytes));
  const int64_t learned =
      4 * (4 * work.embedding.dim) * std::min(work.embedding.rows, rows * graph.node_ids());
  // The buckets, and the transport's own room to add them up in.
  const int64_t gradients = work.trains ? 2 * work.model.parameter_bytes : 0;
  // A prediction's scores or embeddings, from every rank at once.
  int64_t result_width = work.task.outputs;
  if (!work.model.history_widths.empty())
    result_width = std::max(result_width, work.model.history_widths.back());
  const int64_t results = work.trains ? 0 : 4 * result_width * batch.own * (work.ranks + 1);
  return waiting + features + histories + learned + gradients + results + (4 * work.embedding.rows);
}

RowType remote_feature_type(RowType stored, bool scaled) {
  return scaled ? RowType::kFp32 : stored;
}

int64_t remote_cache_bytes(const Sizing& run, int64_t reads) {
  const Schema& graph = run.work.graph;
  const int64_t rows = run.placement.cached_remote_rows;
  if (rows == 0) return 0;
  // Whether to standardise may be decided only after the plan.
  const RowType type =
      remote_feature_type(graph.feature_type, run.options.standardize_features != false);
  const bool planned =
      remote_cache_policy(run.options, run.placement.reads) == CachePolicy::kPlanned;
  return RowCache::bytes(rows, graph.nodes, row_bytes(type, graph.feature_width)) +
         (planned ? ReadSchedule::bytes(graph.nodes, reads) : 0);
}

ModelSize largest_on_any(const Ranks& ranks, ModelSize model) {
  model.step = largest_step(ranks, std::move(model.step));
  model.sampled_step = largest_step(ranks, std::move(model.sampled_step));
  return model;
}

CutSizes largest_on_any(const Ranks& ranks, CutSizes cut) {
  cut.batches = [ranks, own = std::move(cut.batches)](int64_t batch_size, Batching batching) {
    BatchSizes sizes = own(batch_size, batching);
    BatchShape& most = sizes.largest;
    ranks.together().max_each(
        {&most.own, &most.halo, &most.edges, &sizes.all_halos, &sizes.largest_transfer});
    return sizes;
  };
  return cut;
}

SampleSizes largest_on_any(const Ranks& ranks, SampleSizes sizes, int64_t layers) {
  return [ranks, sizes = std::move(sizes), layers](int64_t seeds) {
    std::vector<BatchShape> shapes = sizes ? sizes(seeds) : std::vector<BatchShape>(layers);
    for (BatchShape& shape : shapes)
      ranks.together().max_each({&shape.own, &shape.halo, &shape.edges});
    return shapes;
  };
}

}  // namespace hindsight
