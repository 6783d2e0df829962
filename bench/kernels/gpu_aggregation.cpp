// Our kernel beside both of cuSPARSE's algorithms, on the first GPU.

#include <ATen/ATen.h>
#include <fmt/format.h>

#include <hindsight/bench/kernels/suite.h>
#include <hindsight/core/error.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/kernels/subgraph_blocks.h>
#include <hindsight/runtime/accelerator.h>

namespace hindsight::bench {
namespace {

enum class Summing : uint8_t { kOwn, kCusparse, kCusparseDeterministic };

// cuSPARSE is called directly, since `aggregate` would take our kernel in its place where it has
// reason to, as it does for the deterministic algorithm of an older release.
at::Tensor sum_by_cusparse(const Embeddings& x, const Subgraph& graph, bool deterministic) {
  return device::product_on_gpu(graph.blocks().arrays(graph.device()).edges.by_row, {},
                                deterministic, x.joined());
}

Timed sums_on_gpu(const Subgraph& on_host, int64_t width, Summing summing) {
  const std::shared_ptr<Accelerator> gpu = open_accelerator("cuda");
  const at::Device device(gpu->name());
  const Subgraph graph = placed(on_host, device);
  const Embeddings x(at::randn({graph.num_own(), width}, device),
                     at::randn({graph.num_halo(), width}, device));
  const auto sum = [=] {
    if (summing == Summing::kOwn) return aggregate(x, graph);
    return sum_by_cusparse(x, graph, summing == Summing::kCusparseDeterministic);
  };
  if (!sum().allclose(aggregate(x, graph), /*rtol=*/1e-3, /*atol=*/1e-2))
    throw Error("cuSPARSE's sums differ from our kernel's");
  const auto step = [=] {
    sum();
    gpu->compute_stream().synchronize();
  };
  return {.step = step, .unit = "edges", .amount = static_cast<double>(graph.num_edges())};
}

}  // namespace

void add_gpu_aggregation(Suite& suite) {
  using enum Workload;
  if (gpu_support().gpus.empty()) return;
  for (const Workload workload : {kClusterBatch, kSocialBatch, kDegree5, kDegree100, kHubs}) {
    for (const auto& [side, summing] :
         {std::pair("hindsight", Summing::kOwn), std::pair("cusparse", Summing::kCusparse),
          std::pair("cusparse_deterministic", Summing::kCusparseDeterministic)}) {
      const auto prepare = [&suite, workload, summing = summing] {
        return sums_on_gpu(suite.workloads().first_batch(workload).graph, 128, summing);
      };
      suite.add(fmt::format("gpu/{}/128/{}", name_of(workload), side), prepare);
    }
  }
}

}  // namespace hindsight::bench
