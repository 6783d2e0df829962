#include <cmath>

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

struct AggregateBackward {
  enum Input : uint8_t { kOwn, kHalo, kSelfWeight };

  Subgraph graph;
  bool mean;
  bool weighted;
  bool with_self;
  float self_weight;
  float scale = 1;

  // Gradients flow along the reversed edges, and a mean's divisor moves to their sources.
  cpu::EdgeSet reversed(const Csr& transposed, cpu::ConstMatrix grad) const {
    cpu::EdgeSet edges = cpu::edges_of(transposed, weighted, {grad});
    if (mean) edges.column_scales = graph.blocks().mean_scales().data();
    return edges;
  }

  void operator()(BackwardPass& pass) const {
    const PhaseTimer timer(Phase::kAggregation);
    const cpu::ConstMatrix grad = matrix_of(pass.grad());
    if (pass.wanted(kOwn)) {
      cpu::aggregate({.inner = reversed(graph.blocks().inner_transposed(), grad),
                      .scale = scale,
                      .self = {with_self ? grad : cpu::ConstMatrix()},
                      .self_weight = self_weight,
                      .out = pass.allocate(kOwn, {graph.num_own(), grad.cols})});
    }
    if (pass.wanted(kHalo)) {
      cpu::aggregate({.inner = reversed(graph.blocks().outer_transposed(), grad),
                      .scale = scale,
                      .out = pass.allocate(kHalo, {graph.num_halo(), grad.cols})});
    }
    if (pass.wanted(kSelfWeight)) {
      const cpu::ConstMatrix own = matrix_of(pass.saved(0));
      const at::Tensor dots = at::zeros({grad.rows}, at::kFloat);  // Rows of no width get no dot.
      parallel_for(grad.rows, rows_per_task(grad.cols), [&](int64_t begin, int64_t end) {
        cpu::row_dots(grad.slice(begin, end), own.slice(begin, end), matrix_of(dots).data + begin);
      });
      pass.set(kSelfWeight, dots.sum(0, /*keepdim=*/true));
    }
  }
};

at::Tensor extreme_neighbors(const NodeInput& x, const Subgraph& graph, float sign) {
  const std::vector inputs{x.own.values, x.halo.values};
  at::Tensor out = at::empty({graph.num_own(), x.own.values.size(1)}, at::kFloat);
  const at::Tensor winners =
      needs_gradient(inputs) ? at::empty(out.sizes(), at::kInt) : at::Tensor();
  cpu::pick_neighbors(edges_by_target(graph), x.rows(),
                      {sign, matrix_of(out), winners_of(winners)});
  return record_backward(std::move(out), inputs, {winners}, [graph](BackwardPass& pass) {
    const PhaseTimer timer(Phase::kAggregation);
    for (size_t side = 0; side < 2; ++side) {
      if (!pass.wanted(side)) continue;
      const EdgeView sources = edges_from(graph, side);
      cpu::credit_neighbors(sources, edges_by_target(graph), matrix_of(pass.grad()),
                            winners_of(pass.saved(0)),
                            pass.allocate(side, {sources.groups, pass.grad().size(1)}));
    }
  });
}

at::Tensor over_listed_edges(const Embeddings& x, const Subgraph& graph,
                             const AggregateOptions& options) {
  const at::Tensor self_weight =
      options.self_weight.defined()
          ? checked("aggregate", "self_weight", options.self_weight.flatten(), {1})
          : at::Tensor();
  const at::Tensor saved_own = needs_gradient(self_weight) ? x.own().contiguous() : at::Tensor();
  const NodeInput input("aggregate", x, graph);
  const RowSource& own = input.own;
  const RowSource& halo = input.halo;
  const bool extreme = options.reduce == Reduce::kMax || options.reduce == Reduce::kMin;
  if (extreme && options.weighted)
    throw InputError("aggregate: a maximum or minimum takes no weights");
  if (device::applies("aggregate", {own.values, halo.values, self_weight})) {
    return device::aggregate(x.own(), x.halo(), graph, options);
  }
  if (extreme) {
    const at::Tensor out = extreme_neighbors(input, graph, options.reduce == Reduce::kMax ? 1 : -1);
    return self_weight.defined() ? out.addcmul(x.own(), self_weight) : out;
  }

  const AggregateBackward backward{
      .graph = graph,
      .mean = options.reduce == Reduce::kMean,
      .weighted = options.weighted,
      .with_self = self_weight.defined(),
      .self_weight = self_weight.defined() ? *self_weight.const_data_ptr<float>() : 0};
  at::Tensor out = at::empty({graph.num_own(), x.width()}, at::kFloat);
  cpu::aggregate({.inner = cpu::edges_of(graph.blocks().adjacency().inner, options.weighted,
                                         indexed_rows(own)),
                  .outer = cpu::edges_of(graph.blocks().adjacency().outer, options.weighted,
                                         indexed_rows(halo)),
                  .row_scales = backward.mean ? graph.blocks().mean_scales().data() : nullptr,
                  .self = backward.with_self ? indexed_rows(own) : cpu::IndexedRows(),
                  .self_weight = backward.self_weight,
                  .out = matrix_of(out)});
  return record_backward(std::move(out), {own.values, halo.values, self_weight}, {saved_own},
                         backward);
}

}  // namespace

at::Tensor aggregate(const Embeddings& x, const Subgraph& graph, const AggregateOptions& options) {
  if (options.reduce != Reduce::kSum || graph.blocks().adjacency().sum_scales.empty())
    return over_listed_edges(x, graph, options);
  const at::Tensor drawn = over_listed_edges(x, graph, {.weighted = options.weighted});
  at::Tensor sum = drawn.mul(graph.blocks().sum_scales().to(drawn.device()));
  if (!options.self_weight.defined()) return sum;
  return sum.addcmul(x.own(),
                     checked("aggregate", "self_weight", options.self_weight.flatten(), {1}));
}

at::Tensor propagate(const Embeddings& x, const at::Tensor& first, const Subgraph& graph,
                     double alpha) {
  if (std::isnan(alpha) || alpha < 0 || alpha > 1)
    throw InputError("propagate: alpha must be from 0 to 1, got {}", alpha);
  const NodeInput input("propagate", x, graph);
  const at::Tensor start =
      checked("propagate", "the first embedding", widened(first), {graph.num_own(), x.width()});
  // The third input of an aggregation is its self weight.
  const std::vector inputs{input.own.values, input.halo.values, at::Tensor(), start};
  if (device::applies("propagate", inputs) || !graph.blocks().adjacency().sum_scales.empty())
    return aggregate(x, graph, {.weighted = true}).mul(1 - alpha).add(start, alpha);

  const AggregateBackward backward{.graph = graph,
                                   .mean = false,
                                   .weighted = true,
                                   .with_self = false,
                                   .self_weight = 0,
                                   .scale = static_cast<float>(1 - alpha)};
  at::Tensor out = at::empty(start.sizes(), at::kFloat);
  cpu::aggregate(
      {.inner = cpu::edges_of(graph.blocks().adjacency().inner, true, indexed_rows(input.own)),
       .outer = cpu::edges_of(graph.blocks().adjacency().outer, true, indexed_rows(input.halo)),
       .scale = backward.scale,
       .self = {matrix_of(start)},
       .self_weight = static_cast<float>(alpha),
       .out = matrix_of(out)});
  return record_backward(std::move(out), inputs, {}, [backward, alpha](BackwardPass& pass) {
    backward(pass);
    if (pass.wanted(3)) pass.set(3, pass.grad().mul(alpha));
  });
}

bool cheaper_to_map_first(const Embeddings& x, const Subgraph& graph, int64_t out_width) {
  // Adding a number from a neighbour's row, which comes from memory, takes about as long as this
  // many multiply-adds in a product, which run from cache.
  constexpr int64_t kAggregationCost = 16;
  if (x.own_rows().form().sparse_matrix()) return true;
  const int64_t saved = kAggregationCost * graph.num_edges() * (x.width() - out_width);
  return saved > graph.num_halo() * x.width() * (out_width + kAggregationCost);
}

}  // namespace hindsight
