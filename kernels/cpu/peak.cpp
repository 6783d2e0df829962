#include <algorithm>
#include <vector>

#include <hindsight/core/memory.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/cpu/peak.h>
#include <hindsight/kernels/cpu/simd.h>

namespace hindsight::cpu {

double measure_product_peak() {
  constexpr int64_t kRows = 384;
  constexpr int64_t kWidth = 128;
  constexpr int64_t kFloats = 3 * kRows * kWidth;
  constexpr int kProductsPerRun = 100;
  constexpr int kRuns = 20;

  const int threads = thread_count();
  const PageBuffer pages(threads * kFloats * static_cast<int64_t>(sizeof(float)));
  auto* floats = reinterpret_cast<float*>(pages.data());
  std::fill_n(floats, threads * kFloats, 0.5F);

  double best = 0;
  for (int run = 0; run < kRuns; ++run) {
    const Stopwatch watch;
    parallel_for(threads, 1, [&](int64_t thread, int64_t) {
      const Matrix own{floats + (thread * kFloats), 3 * kRows, kWidth, kWidth};
      Lookahead nothing;
      for (int i = 0; i < kProductsPerRun; ++i) {
        multiply({.a = own.slice(0, kRows),
                  .b = own.slice(kRows, kRows + kWidth),
                  .out = own.slice(2 * kRows, 3 * kRows)},
                 nothing);
      }
    });
    best =
        std::max(best, 2.0 * kRows * kWidth * kWidth * kProductsPerRun * threads / watch.seconds());
  }
  return best;
}

}  // namespace hindsight::cpu
