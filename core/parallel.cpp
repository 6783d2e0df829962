#include <algorithm>
#include <atomic>
#include <exception>
#include <ranges>
#include <thread>

#include <sched.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>

namespace hindsight {
namespace {

bool& serial_thread() {
  thread_local bool serial = false;
  return serial;
}

// OpenMP counts the machine's cores, whatever a container may use of them.
int& most_threads() {
  thread_local int most = thread_limit();
  return most;
}

}  // namespace

void parallel_for(int64_t count, int64_t grain, const RangeBody& body) {
  grain = std::max<int64_t>(grain, 1);
  std::atomic<int64_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto take_pieces = [&] {
    try {
      for (int64_t begin = next.fetch_add(grain); begin < count && !failed;
           begin = next.fetch_add(grain)) {
        body(begin, std::min(begin + grain, count));
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  const int threads = count <= grain ? 1 : thread_count();
  if (threads == 1) {
    take_pieces();
  } else {
#ifdef _OPENMP
#pragma omp parallel default(none) shared(take_pieces) num_threads(threads)
    take_pieces();
#endif
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_for_uneven(int64_t count, const std::function<int64_t(int64_t)>& work_before,
                         int64_t grain, const RangeBody& body) {
  if (count <= 0) return;
  const auto first_item_from = [&](int64_t work) {
    const auto items = std::views::iota(int64_t{0}, count + 1);
    return *std::ranges::lower_bound(items, work, {}, std::cref(work_before));
  };
  parallel_for(work_before(count), grain, [&](int64_t begin, int64_t end) {
    const int64_t first = first_item_from(begin);
    const int64_t last = first_item_from(end);
    if (first < last) body(first, last);
  });
}

void parallel_for_rows(std::span<const EdgeId> offsets, int64_t grain, const RangeBody& body) {
  const auto work_before = [&](int64_t row) { return offsets[row] - offsets[0] + row; };
  parallel_for_uneven(std::ssize(offsets) - 1, work_before, grain, body);
}

int thread_count() {
#ifdef _OPENMP
  if (!serial_thread() && omp_in_parallel() == 0)
    return std::min(omp_get_max_threads(), most_threads());
#endif
  return 1;
}

void set_thread_count(int threads) {
  if (threads < 1) throw InputError("threads must be at least 1, got {}", threads);
  most_threads() = std::max(threads, thread_limit());
#ifdef _OPENMP
  omp_set_num_threads(threads);
#endif
}

int available_cores() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(cores, 1, cpu_quota());
}

void make_this_thread_serial() { serial_thread() = true; }

}  // namespace hindsight
