#include <cmath>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/cpu/aggregate.h>
#include <hindsight/kernels/cpu/messages.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/kept_sums.h>
#include <hindsight/kernels/pulled_gradient.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

struct NeighborSum {
  enum Input : uint8_t { kOwn, kHalo, kSelfWeight };

  Subgraph graph;
  bool mean = false;
  bool weighted = false;
  bool with_self = false;
  float self_weight = 0;
  float scale = 1;
  std::shared_ptr<PulledGradient> halo_gradient;
  RowDropout halo_dropout;

  const float* mean_scales() const {
    return mean ? graph.blocks().mean_scales(at::kCPU).const_data_ptr<float>() : nullptr;
  }

  // The sums, plus `added_weight` times the rows `added`, if there are any.
  at::Tensor forward(const NodeInput& x, cpu::IndexedRows added, float added_weight) const {
    const Adjacency& edges = graph.blocks().adjacency();
    at::Tensor out = at::empty({graph.num_own(), x.own.values.size(1)}, at::kFloat);
    cpu::aggregate({.inner = cpu::edges_of(edges.inner, weighted, indexed_rows(x.own)),
                    .outer = cpu::edges_of(edges.outer, weighted, indexed_rows(x.halo)),
                    .outer_dropout = halo_dropout,
                    .scale = scale,
                    .row_scales = mean_scales(),
                    .self = added,
                    .self_weight = added_weight,
                    .out = matrix_of(out)});
    return out;
  }

  // Gradients flow along the reversed edges, and a mean's divisor moves to their sources.
  cpu::EdgeSet reversed(const Csr& transposed, cpu::ConstMatrix grad) const {
    cpu::EdgeSet edges = cpu::edges_of(transposed, weighted, {grad});
    edges.column_scales = mean_scales();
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
    if (pass.wanted(kHalo) && halo_gradient) {
      // The copy must not hold what will hold it.
      NeighborSum sum = *this;
      sum.halo_gradient.reset();
      halo_gradient->owe(
          [sum, upstream = pass.grad()](const at::Tensor& sums, const at::Tensor& targets) {
            cpu::aggregate_into(
                sum.reversed(sum.graph.blocks().outer_transposed(), matrix_of(upstream)), sum.scale,
                dropped_sum(sums, targets, sum.halo_dropout));
          });
    } else if (pass.wanted(kHalo)) {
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

// Dropout on the way is drawn anew for each edge, so rows that many edges read are copied first.
// An accelerator knows only the number of all its edges.
NodeInput summed_input(std::string_view operation, const Embeddings& x, const Subgraph& graph) {
  StoredRows halo = x.halo_rows().form().stored();
  const bool on_host = graph.device().is_cpu();
  const int64_t edges =
      on_host ? graph.blocks().adjacency().outer.num_entries() : graph.num_edges();
  const bool read_often = 4 * edges > (on_host ? 5 : 32) * graph.num_halo();
  if (halo.dropout && read_often) return {operation, x, graph};
  return {operation, x, graph, std::move(halo)};
}

at::Tensor extreme_neighbors(const NodeInput& x, const Subgraph& graph, float sign) {
  const std::vector inputs{x.own.values, x.halo.values};
  at::Tensor out = at::empty({graph.num_own(), x.own.values.size(1)}, at::kFloat);
  const at::Tensor winners =
      needs_gradient(inputs) ? at::empty(out.sizes(), at::kInt) : at::Tensor();
  cpu::pick_neighbors(edges_by_target(graph).view(), x.rows(),
                      {sign, matrix_of(out), winners_of(winners)});
  return record_backward(std::move(out), inputs, {winners}, [graph](BackwardPass& pass) {
    const PhaseTimer timer(Phase::kAggregation);
    for (size_t side = 0; side < 2; ++side) {
      if (!pass.wanted(side)) continue;
      const EdgeView sources = edges_from(graph, side).view();
      cpu::credit_neighbors(sources, edges_by_target(graph).view(), matrix_of(pass.grad()),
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
  const bool extreme = options.reduce == Reduce::kMax || options.reduce == Reduce::kMin;
  const NodeInput input =
      extreme ? NodeInput("aggregate", x, graph) : summed_input("aggregate", x, graph);
  const RowSource& own = input.own;
  const StoredRows& halo = input.halo;
  if (extreme && options.weighted)
    throw InputError("aggregate: a maximum or minimum takes no weights");
  if (device::applies("aggregate", {own.values, halo.values, self_weight})) {
    return device::aggregate(x, graph, {options.reduce, options.weighted, self_weight});
  }
  if (extreme) {
    const at::Tensor out = extreme_neighbors(input, graph, options.reduce == Reduce::kMax ? 1 : -1);
    return self_weight.defined() ? out.addcmul(x.own(), self_weight) : out;
  }

  const NeighborSum sum{
      .graph = graph,
      .mean = options.reduce == Reduce::kMean,
      .weighted = options.weighted,
      .with_self = self_weight.defined(),
      .self_weight = self_weight.defined() ? *self_weight.const_data_ptr<float>() : 0,
      .halo_gradient = halo.gradient,
      .halo_dropout = halo.dropout};
  const cpu::IndexedRows self = sum.with_self ? indexed_rows(own) : cpu::IndexedRows();
  return record_backward(sum.forward(input, self, sum.self_weight),
                         {own.values, halo.tracked(), self_weight}, {saved_own}, sum);
}

at::Tensor with_self_term(const at::Tensor& sums, const Embeddings& x, const at::Tensor& weight) {
  if (!weight.defined()) return sums;
  return sums.addcmul(x.own(), checked("aggregate", "self_weight", weight.flatten(), {1}));
}

}  // namespace

at::Tensor aggregate(const Embeddings& x, const Subgraph& graph, const AggregateOptions& options) {
  if (const FeatureSums* kept = FeatureSums::of(x, graph)) {
    if (const at::Tensor sums = kept->aggregated(options); sums.defined())
      return with_self_term(sums, x, options.self_weight);
  }
  // An accelerator's kernel scales a sample's sums itself.
  if (options.reduce != Reduce::kSum || !x.own_rows().device().is_cpu() ||
      graph.blocks().adjacency().sum_scales.empty())
    return over_listed_edges(x, graph, options);
  const at::Tensor drawn = over_listed_edges(x, graph, {.weighted = options.weighted});
  const at::Tensor scales = at::tensor(graph.blocks().adjacency().sum_scales).unsqueeze(1);
  return with_self_term(drawn.mul(scales), x, options.self_weight);
}

at::Tensor propagate(const Embeddings& x, const at::Tensor& first, const Subgraph& graph,
                     double alpha) {
  check_fraction("propagate: alpha", alpha);
  const NodeInput input = summed_input("propagate", x, graph);
  const at::Tensor start =
      checked("propagate", "the first embedding", widened(first), {graph.num_own(), x.width()});
  // The third input of an aggregation is its self weight.
  const std::vector inputs{input.own.values, input.halo.tracked(), at::Tensor(), start};
  if (device::applies("propagate", inputs))
    return device::propagate(x, start, graph, static_cast<float>(alpha));
  if (!graph.blocks().adjacency().sum_scales.empty())
    return aggregate(x, graph, {.weighted = true}).mul(1 - alpha).add(start, alpha);

  const NeighborSum sum{.graph = graph,
                        .weighted = true,
                        .scale = static_cast<float>(1 - alpha),
                        .halo_gradient = input.halo.gradient,
                        .halo_dropout = input.halo.dropout};
  at::Tensor out = sum.forward(input, {matrix_of(start)}, static_cast<float>(alpha));
  return record_backward(std::move(out), inputs, {}, [sum, alpha](BackwardPass& pass) {
    sum(pass);
    if (pass.wanted(3)) pass.set(3, pass.grad().mul(alpha));
  });
}

bool cheaper_to_map_first(const Embeddings& x, const Subgraph& graph, int64_t out_width) {
  // Adding a number from a neighbour's row, which comes from memory, takes about as long as this
  // many multiply-adds in a product, which run from cache.
  constexpr int64_t kAggregationCost = 16;
  if (x.own_rows().form().is_sparse()) return true;
  if (FeatureSums::of(x, graph) != nullptr) return false;
  const int64_t saved = kAggregationCost * graph.num_edges() * (x.width() - out_width);
  return saved > graph.num_halo() * x.width() * (out_width + kAggregationCost);
}

bool cheaper_to_attend_first(const Embeddings& x, const Subgraph& graph, int64_t heads,
                             int64_t head_width) {
  constexpr int64_t kAttentionCost = 8;  // As above; but all heads but the first read from cache.
  const int64_t joined = heads * head_width;
  const bool mapped_once = x.shared_products() != nullptr && joined < x.width();
  if (!graph.device().is_cpu() || x.own_rows().form().is_sparse() || mapped_once) return false;
  const int64_t added = kAttentionCost * graph.num_edges() * ((heads * x.width()) - joined);
  return graph.num_halo() > graph.num_own() && added < graph.num_halo() * x.width() * joined;
}

namespace {

struct AttentionOnCpu {
  // The first four are the inputs. All are saved.
  enum Place : uint8_t {
    kOwn,
    kHalo,
    kAttSource,
    kAttTarget,
    kSourceScores,
    kTargetScores,
    kSoftmax,
    kWeights,
  };

  Subgraph graph;
  float negative_slope;
  bool heads_share_rows;

  // `tensor(place)` gives each of the above.
  template <typename Tensors>
  cpu::Attention job(const cpu::NodeRows& x, const Tensors& tensor) const {
    return {.by_target = edges_by_target(graph).view(),
            .x = x,
            .heads = {tensor(kAttSource).size(0), tensor(kAttSource).size(1), heads_share_rows},
            .att_source = matrix_of(tensor(kAttSource)).data,
            .att_target = matrix_of(tensor(kAttTarget)).data,
            .negative_slope = negative_slope,
            .source_scores = matrix_of(tensor(kSourceScores)),
            .target_scores = matrix_of(tensor(kTargetScores)),
            .softmax = matrix_of(tensor(kSoftmax)),
            .weights = matrix_of(tensor(kWeights))};
  }

  at::Tensor forward(const cpu::NodeRows& x, const std::vector<at::Tensor>& inputs,
                     const AttentionOptions& options) const {
    const auto dropout = static_cast<float>(options.dropout);
    const auto per_head = [&](int64_t rows) {
      return at::empty({rows, inputs[kAttSource].size(0)}, at::kFloat);
    };
    std::vector<at::Tensor> saved = inputs;
    saved.insert(saved.end(), {per_head(graph.num_own() + graph.num_halo()),
                               per_head(graph.num_own()), per_head(graph.num_edges())});
    saved.push_back(dropout > 0 ? per_head(graph.num_edges()) : saved[kSoftmax]);
    at::Tensor out = at::empty({graph.num_own(), inputs[kAttSource].numel()}, at::kFloat);
    cpu::attention_forward(job(x, [&](Place place) { return saved[place]; }), dropout, options.key,
                           matrix_of(out));
    return record_backward(std::move(out), inputs, std::move(saved), *this);
  }

  void operator()(BackwardPass& pass) const {
    const cpu::NodeRows x{
        {matrix_of(pass.saved(kOwn))}, {matrix_of(pass.saved(kHalo))}, graph.num_own()};
    const auto room = [&](Place input) { return pass.allocate(input, pass.saved(input).sizes()); };
    const auto as_one_row = [](cpu::Matrix vector) {
      return cpu::Matrix{vector.data, 1, vector.rows * vector.cols, 0};
    };
    cpu::attention_backward(
        job(x, [&](Place place) { return pass.saved(place); }), edges_by_source(graph).view(),
        matrix_of(pass.grad()),
        {room(kOwn), room(kHalo), as_one_row(room(kAttSource)), as_one_row(room(kAttTarget))});
  }
};

}  // namespace

at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options) {
  check_fraction("attend: the dropout", options.dropout);
  if (!std::isfinite(options.negative_slope))
    throw InputError("attend: the negative slope must be finite, got {}", options.negative_slope);
  const at::Tensor source = checked("attend", "att_source", att_source, {kAnySize, kAnySize});
  const at::Tensor target = checked("attend", "att_target", att_target, source.sizes());
  const int64_t parts = options.heads_share_rows ? 1 : source.size(0);
  if (parts * source.size(1) != x.width() || source.numel() == 0) {
    throw InputError("attend: x is {} wide, but must hold {} heads of {} columns, and at least one",
                     x.width(), parts, source.size(1));
  }
  // Rows that the backward pass will read must leave their matrix, which may change.
  if (needs_gradient({x.own_rows().form().source().values, x.halo_rows().form().source().values,
                      source, target})) {
    x.own();
    x.halo();
  }
  const NodeInput input("attend", x, graph);
  const std::vector inputs{input.own.values, input.halo.values, source, target};
  if (device::applies("attend", inputs)) {
    const auto for_each_head = [&](const at::Tensor& rows) {
      return at::cat(std::vector(source.size(0), rows), 1);
    };
    if (!options.heads_share_rows) return device::attend(x, source, target, graph, options);
    return device::attend({for_each_head(x.own()), for_each_head(x.halo())}, source, target, graph,
                          options);
  }
  const AttentionOnCpu attention{graph, static_cast<float>(options.negative_slope),
                                 options.heads_share_rows};
  return attention.forward(input.rows(), inputs, options);
}

}  // namespace hindsight
