// Summing neighbours, beside LibTorch's two CSR products. LibTorch is given every advantage: its
// input is joined and its matrix transposed in advance, and it runs its fastest variant.

#include <array>
#include <limits>

#include <ATen/ATen.h>
#include <torch/csrc/autograd/autograd.h>

#include <hindsight/bench/kernels/suite.h>
#include <hindsight/core/adjacency.h>
#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight::bench {
namespace {

enum class Direction : uint8_t { kForward, kBackward };

// Backward, only own rows get a gradient, as in training.
struct Aggregation {
  Subgraph graph;
  Direction direction;
  at::Tensor input;  // Rows of own and halo nodes, or the gradient of the sums.

  Timed timed(std::function<void()> step, std::string label = "") const {
    const int64_t edges = direction == Direction::kForward
                              ? graph.num_edges()
                              : graph.blocks().adjacency().inner.num_entries();
    return {.step = std::move(step),
            .unit = "edges",
            .amount = static_cast<double>(edges),
            .label = std::move(label)};
  }
};

std::function<at::Tensor()> our_sum(const Aggregation& work) {
  const int64_t own = work.graph.num_own();
  if (work.direction == Direction::kForward) {
    const Embeddings x(work.input.slice(0, 0, own), work.input.slice(0, own));
    return [work, x] { return aggregate(x, work.graph); };
  }
  const at::Tensor x = at::zeros_like(work.input).requires_grad_();
  const at::Tensor halo = at::zeros({work.graph.num_halo(), x.size(1)});
  return [work, x, sums = aggregate({x, halo}, work.graph)] {
    return torch::autograd::grad({sums}, {x}, {work.input}, /*retain_graph=*/true).front();
  };
}

at::Tensor csr_tensor(const Aggregation& work, at::ScalarType indices) {
  const int64_t height = work.graph.num_own();
  const int64_t width = work.input.size(0);
  at::Tensor rows = work.graph.targets();
  at::Tensor columns = work.graph.sources();
  if (work.direction == Direction::kBackward) {
    const at::Tensor inner = columns < height;
    rows = rows.masked_select(inner);
    columns = columns.masked_select(inner);
    std::swap(rows, columns);
  }
  const at::Tensor order = at::argsort((rows * width) + columns);
  const at::Tensor offsets = at::_convert_indices_from_coo_to_csr(rows.take(order), height);
  return at::sparse_csr_tensor(offsets.to(indices), columns.take(order).to(indices),
                               at::ones({order.size(0)}), {height, width},
                               at::dtype(at::kFloat).layout(at::kSparseCsr));
}

struct CsrProduct {
  const char* name;
  at::Tensor (*run)(const at::Tensor& matrix, const at::Tensor& x);
};

std::vector<CsrProduct> matrix_products() {
  return {{"mm", [](const at::Tensor& matrix, const at::Tensor& x) { return at::mm(matrix, x); }},
          {"addmm", [](const at::Tensor& matrix, const at::Tensor& x) {
             at::Tensor out = at::empty({matrix.size(0), x.size(1)});
             at::addmm_out(out, out, matrix, x, /*beta=*/0);
             return out;
           }}};
}

std::vector<CsrProduct> reducing_products() {
  return {{"_sparse_mm", [](const at::Tensor& matrix, const at::Tensor& x) {
             return at::_sparse_mm(matrix, x, "sum");
           }}};
}

double best_of_three(const std::function<void()>& step) {
  double best = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 3; ++run) {
    const Stopwatch watch;
    step();
    best = std::min(best, watch.seconds());
  }
  return best;
}

// The fastest of `products` with either type of index. Each must give our result.
Timed fastest_product(const Aggregation& work, const std::vector<CsrProduct>& products) {
  const at::Tensor ours = our_sum(work)();
  Timed fastest;
  double least = std::numeric_limits<double>::infinity();
  for (const at::ScalarType indices : {at::kInt, at::kLong}) {
    const at::Tensor matrix = csr_tensor(work, indices);
    for (const CsrProduct& product : products) {
      const std::string label =
          fmt::format("{}, int{}", product.name, 8 * c10::elementSize(indices));
      if (!at::allclose(product.run(matrix, work.input), ours, /*rtol=*/1e-3, /*atol=*/1e-2)) {
        throw Error("aggregate and LibTorch ({}) give different sums", label);
      }
      const auto step = [product, matrix, x = work.input] { product.run(matrix, x); };
      if (const double seconds = best_of_three(step); seconds < least) {
        least = seconds;
        fastest = work.timed(step, label);
      }
    }
  }
  return fastest;
}

void add_aggregation_case(Suite& suite, Workload workload, int64_t width, Direction direction) {
  const bool forward = direction == Direction::kForward;
  const auto prepare = [=, &suite] {
    const Subgraph graph = suite.workloads().first_batch(workload).graph;
    const int64_t rows = graph.num_own() + (forward ? graph.num_halo() : 0);
    return Aggregation{.graph = graph, .direction = direction, .input = at::randn({rows, width})};
  };
  const std::string name =
      fmt::format("aggregate/{}/{}/{}", name_of(workload), width, forward ? "forward" : "backward");
  suite.add(name + "/hindsight", [prepare] {
    const Aggregation work = prepare();
    return work.timed(our_sum(work));
  });
  suite.add(name + "/libtorch_mm",
            [prepare] { return fastest_product(prepare(), matrix_products()); });
  suite.add(name + "/libtorch_reduce",
            [prepare] { return fastest_product(prepare(), reducing_products()); });
}

}  // namespace

void add_aggregation(Suite& suite) {
  using enum Workload;
  constexpr auto kCases = std::to_array<std::pair<Workload, int64_t>>({{kClusterBatch, 128},
                                                                       {kClusterBatch, 100},
                                                                       {kClusterBatch, 47},
                                                                       {kSocial, 256},
                                                                       {kSocial, 100},
                                                                       {kSocial, 47},
                                                                       {kSocialBatch, 256},
                                                                       {kDegree5, 128},
                                                                       {kDegree100, 128},
                                                                       {kHubs, 128}});
  for (const auto& [workload, width] : kCases) {
    add_aggregation_case(suite, workload, width, Direction::kForward);
    add_aggregation_case(suite, workload, width, Direction::kBackward);
  }
}

}  // namespace hindsight::bench
