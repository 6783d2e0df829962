#include <algorithm>
#include <vector>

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

void aggregate_into(const EdgeSet& edges, float scale, const DroppedSum& to) {
  const PhaseTimer timer(Phase::kAggregation);
  if (to.count == 0) return;
  // In a last layer, the gradient of every node without a label is zero.
  const ConstMatrix sources = edges.rows.matrix;
  std::vector<uint8_t> matters(sources.rows);
  parallel_for(sources.rows, 128, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      matters[row] = static_cast<uint8_t>(std::ranges::any_of(
          std::span(sources.row(row), sources.cols), [](float value) { return value != 0; }));
    }
  });
  const auto add_some = [&](int64_t begin, int64_t end) {
    std::vector<NodeId> rows(end - begin);
    size_t found = 0;
    for (int64_t row = begin; row < end; ++row) {
      uint8_t gains = 0;
      for (EdgeId e = edges.offsets[row]; e < edges.offsets[row + 1]; ++e)
        gains |= matters[edges.columns[e]];
      rows[found] = static_cast<NodeId>(row);
      found += to.takes(row) ? gains : 0;
    }
    add_dropped_sums(to, edges, scale, std::span(rows).first(found));
  };
  const auto work_before = [&](int64_t row) { return row + edges.offsets[row]; };
  parallel_for_uneven(to.count, work_before, work_per_task(work_before(to.count), to.sums.cols),
                      add_some);
}

RowWindow reused_rows(const EdgeSet& edges, int64_t begin, int64_t end) {
  constexpr int64_t kLeastReads = 8;  // Of each row in the window, on average.
  constexpr int64_t kMargin = 256;    // How far it may reach beyond the rows themselves.
  constexpr int64_t kSamples = 64;
  constexpr int64_t kMostOutside = 6;

  const EdgeId count = edges.offsets[end] - edges.offsets[begin];
  if (count == 0 || count < kLeastReads * (end - begin)) return {};
  // Rows usually rise, so their ends bound them.
  NodeId lowest = INT32_MAX;
  NodeId highest = 0;
  for (int64_t row = begin; row < end; ++row) {
    if (edges.offsets[row] == edges.offsets[row + 1]) continue;
    lowest = std::min(lowest, edges.columns[edges.offsets[row]]);
    highest = std::max(highest, edges.columns[edges.offsets[row + 1] - 1]);
  }
  const int64_t first = std::max<int64_t>(lowest, begin - kMargin);
  const int64_t rows = std::min(int64_t{highest} + 1, end + kMargin) - first;
  if (rows <= 0 || count < kLeastReads * rows) return {};

  const RowWindow window{static_cast<NodeId>(first), static_cast<uint32_t>(rows)};
  int64_t outside = 0;
  for (int64_t i = 0; i < kSamples; ++i) {
    const NodeId source = edges.columns[edges.offsets[begin] + (count * i / kSamples)];
    outside += window.place_of(source) >= window.rows ? 1 : 0;
  }
  return outside <= kMostOutside ? window : RowWindow();
}

}  // namespace hindsight::cpu
