#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/embeddings/embedding_table.h>
#include <hindsight/engine/graph/remote_features.h>
#include <hindsight/engine/train/run_counters.h>

namespace hindsight {

RunCounters RunCounters::of(const ScalableGNN& model, const PreparedRun& run) {
  const ClusteredGraph& graph = run.graph();
  RunCounters counters{.cache = model.history_cache_counts(),
                       .disk = run.resources.disk->traffic(),
                       .traffic = graph.ranks().traffic()};
  counters.cache += graph.features->cache_counts();
  if (graph.embedding) counters.cache += graph.embedding->home().cache_counts();
  if (graph.remote_features) counters.remote_cache = graph.remote_features->cache_counts();
  return counters;
}

void RunCounters::report_since(const RunCounters& before, const Ranks& ranks,
                               EpochReport& report) const {
  const auto added = [](const CacheCounts& now, const CacheCounts& then) {
    return CacheCounts{now.requests - then.requests, now.hits - then.hits};
  };
  report.cache = added(cache, before.cache);
  report.remote_cache = added(remote_cache, before.remote_cache);
  report.disk_read_bytes = disk.read_bytes - before.disk.read_bytes;
  report.disk_written_bytes = disk.written_bytes - before.disk.written_bytes;
  report.traffic = traffic - before.traffic;
  ranks.sum_each({&report.cache.requests, &report.cache.hits, &report.remote_cache.requests,
                  &report.remote_cache.hits, &report.disk_read_bytes, &report.disk_written_bytes,
                  &report.traffic.exchanged_bytes, &report.traffic.reduced_bytes});
  report.traffic.wait_seconds = ranks.sum_of(report.traffic.wait_seconds) / ranks.size();
}

}  // namespace hindsight
