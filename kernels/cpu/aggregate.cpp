#include <algorithm>

#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/cpu/aggregate.h>

namespace hindsight::cpu {
namespace {

// `work` counts rows and edges, each of `cols` floats.
int64_t work_per_task(int64_t work, int64_t cols) {
  constexpr int64_t kTasksPerThread = 4;
  // Below this, moving the rows between cores takes longer than adding them.
  if (work * cols < (1 << 19)) return work;
  // Long tasks reuse more rows from cache, but a small batch must still reach every thread.
  const int64_t width = std::max<int64_t>(cols, 32);
  const int64_t share = work * width / (kTasksPerThread * thread_count());
  return std::clamp<int64_t>(share, 1 << 17, 1 << 22) / width;
}

}  // namespace

EdgeSet edges_of(const Csr& matrix, bool weighted, IndexedRows rows) {
  return {.offsets = matrix.offsets.data(),
          .columns = matrix.columns.data(),
          .weights = weighted && !matrix.values.empty() ? matrix.values.data() : nullptr,
          .rows = rows};
}

void aggregate(const Aggregation& job) {
  const PhaseTimer timer(Phase::kAggregation);
  const auto work_before = [&](int64_t row) {
    return row + job.inner.offsets[row] +
           (job.outer.offsets != nullptr ? job.outer.offsets[row] : 0);
  };
  if (job.out.rows == 0) return;
  const int64_t grain = work_per_task(work_before(job.out.rows), job.out.cols);
  parallel_for_uneven(job.out.rows, work_before, grain,
                      [&](int64_t begin, int64_t end) { aggregate_rows(job, begin, end); });
}

}  // namespace hindsight::cpu
