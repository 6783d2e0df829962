#include <ATen/TensorOperators.h>
#include <ATen/ops/leaky_relu.h>

#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/gpu.h>
#include <hindsight/kernels/device/operations.h>
#include <hindsight/kernels/device/sums.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/graph_front.h>
#include <hindsight/kernels/messages.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/pulled_gradient.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight::device {
namespace {

// It promises nothing for repeated entries, and its 32-bit offsets need room to spare.
bool suits_cusparse(const Subgraph& graph, const at::Tensor& x) {
  const SubgraphBlocks& blocks = graph.blocks();
  if (!x.is_cuda() || x.numel() == 0 || !blocks.traits().distinct || graph.num_edges() == 0 ||
      graph.num_edges() > int64_t{1} << 30)
    return false;
  return blocks.traits().gpu_aggregation == GpuAggregation::kCusparse ||
         (blocks.traits().gpu_aggregation == GpuAggregation::kDeterministic &&
          gpu_library_can_be_deterministic());
}

// What `sum_groups` gives, with cuSPARSE for the sums themselves.
at::Tensor sum_by_cusparse(const Subgraph& graph, const EdgeGroups& edges, at::Tensor x,
                           const SumOptions& options) {
  const PhaseTimer timer(Phase::kAggregation);
  const at::NoGradGuard no_gradients;
  if (options.end_scales.defined()) x = x * options.end_scales.unsqueeze(1);
  at::Tensor out =
      product_on_gpu(edges, options.weights,
                     graph.blocks().traits().gpu_aggregation == GpuAggregation::kDeterministic, x);
  if (options.group_scales.defined()) out.mul_(options.group_scales.unsqueeze(1));
  if (options.scale != 1) out.mul_(options.scale);
  if (!options.added.defined()) return out;
  const at::Tensor own = out.narrow(0, 0, options.added.size(0));
  if (options.added_weight.defined()) {
    own.addcmul_(options.added, options.added_weight, options.added_scale);
  } else {
    own.add_(options.added, options.added_scale);
  }
  return out;
}

// The gradient of a sum of neighbours. If the sum has a self weight, that is saved, and then the
// own rows.
struct NeighborSumBackward {
  enum Input : uint8_t { kOwn, kHalo, kSelfWeight, kAdded };

  Subgraph graph;
  SumOptions reversed;
  std::shared_ptr<PulledGradient> halo_gradient;
  RowDropout halo_dropout;

  void operator()(BackwardPass& pass) const {
    const at::Tensor& grad = pass.grad();
    SumOptions with_self = reversed;
    if (pass.saved(0).defined()) {
      with_self.added = grad;
      with_self.added_weight = pass.saved(0);
    }
    if (pass.wanted(kOwn) || pass.wanted(kHalo)) send_to_sources(with_self, pass);
    if (pass.wanted(kSelfWeight))
      pass.set(kSelfWeight, grad.flatten().dot(pass.saved(1).flatten()).view({1}));
    if (pass.wanted(kAdded)) pass.set(kAdded, grad * reversed.added_scale);
  }

  void send_to_sources(const SumOptions& with_self, BackwardPass& pass) const {
    const at::Tensor& grad = pass.grad();
    const SparseMatrix& edges = graph.blocks().arrays(grad.device()).edges;
    if (suits_cusparse(graph, grad)) {
      const std::vector<at::Tensor> parts =
          sum_by_cusparse(graph, edges.by_column(), grad, with_self)
              .split_with_sizes({graph.num_own(), graph.num_halo()});
      for (const Input side : {kOwn, kHalo}) pass.set(side, parts[side]);
      return;
    }
    // Symmetric edges need no sort: `grad` has no rows for the halo, so those edges are left out.
    if (pass.wanted(kOwn)) {
      pass.set(kOwn, sum_groups(graph.blocks().traits().symmetric
                                    ? edges.by_row
                                    : edges_from(graph, kOwn, grad.device()),
                                rows_at_ends(grad), with_self));
    }
    if (pass.wanted(kHalo) && halo_gradient) {
      halo_gradient->owe(
          [edges = edges_from(graph, kHalo, grad.device()), grad, options = reversed,
           dropout = halo_dropout](const at::Tensor& sums, const at::Tensor& targets) {
            add_groups_to(sums, targets, dropout, edges, rows_at_ends(grad), options);
          });
    } else if (pass.wanted(kHalo)) {
      pass.set(kHalo,
               sum_groups(edges_from(graph, kHalo, grad.device()), rows_at_ends(grad), reversed));
    }
  }
};

// With an `added_weight`, the rows that are added are the own ones.
at::Tensor sum_neighbors(const Embeddings& x, const Subgraph& graph, SumOptions options) {
  const at::Tensor own = x.own().contiguous();
  const StoredRows halo = suits_cusparse(graph, own) ? StoredRows{RowSource{x.halo().contiguous()}}
                                                     : x.halo_rows().form().stored();
  options.halo_ids = halo.device_ids;
  options.halo_dropout = halo.dropout;
  const std::vector inputs{own, halo.tracked(), options.added_weight, options.added};
  if (options.added_weight.defined()) options.added = own;
  const EdgeGroups& edges = graph.blocks().arrays(own.device()).edges.by_row;
  at::Tensor out = suits_cusparse(graph, own)
                       ? sum_by_cusparse(graph, edges, x.joined().contiguous(), options)
                       : sum_groups(edges, rows_at_ends(own, halo.values), options);
  return record_backward(
      std::move(out), inputs,
      {options.added_weight, needs_gradient(options.added_weight) ? own : at::Tensor()},
      NeighborSumBackward{graph,
                          SumOptions{.weights = options.weights,
                                     .end_scales = options.group_scales,
                                     .scale = options.scale,
                                     .added_scale = options.added_scale},
                          halo.gradient, halo.dropout});
}

void credit_winners(const Subgraph& graph, BackwardPass& pass) {
  const PhaseTimer timer(Phase::kAggregation);
  const at::Tensor& grad = pass.grad();
  for (size_t side = 0; side < 2; ++side) {
    if (!pass.wanted(side)) continue;
    const EdgeGroups sources = edges_from(graph, side, grad.device());
    pass.set(side, grad.new_empty({sources.groups(), grad.size(1)}));
    launch_fold(CreditWinners{edges_by_target(graph, grad.device()).view().offsets,
                              grad.const_data_ptr<float>(), pass.saved(0).const_data_ptr<int32_t>(),
                              pass.get(side).data_ptr<float>(), grad.size(1)},
                sources, grad.size(1));
  }
}

at::Tensor pick_neighbors(const Embeddings& x, const Subgraph& graph, float sign) {
  const std::vector inputs{x.own().contiguous(), x.halo().contiguous()};
  at::Tensor out = inputs[0].new_empty(inputs[0].sizes());
  const at::Tensor winners = out.new_empty(out.sizes(), at::kInt);
  pick_in_groups(edges_by_target(graph, out.device()), rows_at_ends(inputs[0], inputs[1]), sign,
                 out, winners);
  return record_backward(std::move(out), inputs, {winners},
                         [graph](BackwardPass& pass) { credit_winners(graph, pass); });
}

at::Tensor dot_ends(const Subgraph& graph, const EntryRows& at_sources,
                    const at::Tensor& at_targets, int64_t heads) {
  const PhaseTimer timer(Phase::kAggregation);
  const SparseMatrix& edges = graph.blocks().arrays(at_targets.device()).edges;
  const at::Tensor targets = edges.rows();
  at::Tensor out = at_targets.new_empty({graph.num_edges(), heads});
  launch(DotEnds{edges.by_row.view(), targets.const_data_ptr<NodeId>(), at_sources,
                 at_targets.const_data_ptr<float>(), out.data_ptr<float>(), heads},
         out.numel(), out.device());
  return out;
}

// `weights` has a row per edge, with a weight for each head.
at::Tensor weigh_neighbors(const Embeddings& x, const at::Tensor& weights, const Subgraph& graph) {
  constexpr size_t kWeights = 2;
  const std::vector inputs{x.own().contiguous(), x.halo().contiguous(), weights};
  const auto backward = [graph](BackwardPass& pass) {
    const at::Tensor& grad = pass.grad();
    for (size_t side = 0; side < 2; ++side) {
      if (!pass.wanted(side)) continue;
      pass.set(side, sum_groups(edges_from(graph, side, grad.device()), rows_at_ends(grad),
                                {.weights = pass.saved(kWeights)}));
    }
    if (!pass.wanted(kWeights)) return;
    pass.set(kWeights, dot_ends(graph, rows_at_ends(pass.saved(0), pass.saved(1)), grad,
                                pass.saved(kWeights).size(1)));
  };
  return record_backward(sum_groups(edges_by_target(graph, weights.device()),
                                    rows_at_ends(inputs[0], inputs[1]), {.weights = weights}),
                         inputs, inputs, backward);
}

}  // namespace

at::Tensor aggregate(const Embeddings& x, const Subgraph& graph, const AggregateOptions& options) {
  if (options.reduce == Reduce::kMax || options.reduce == Reduce::kMin) {
    const at::Tensor out = pick_neighbors(x, graph, options.reduce == Reduce::kMax ? 1 : -1);
    return options.self_weight.defined() ? out.addcmul(x.own(), options.self_weight) : out;
  }
  const at::Device where = x.own_rows().device();
  const SubgraphArrays& arrays = graph.blocks().arrays(where);
  return sum_neighbors(
      x, graph,
      {.weights = options.weighted ? arrays.edges.values : at::Tensor(),
       .group_scales =
           options.reduce == Reduce::kMean ? graph.blocks().mean_scales(where) : arrays.sum_scales,
       .added_weight = options.self_weight});
}

at::Tensor propagate(const Embeddings& x, const at::Tensor& first, const Subgraph& graph,
                     float alpha) {
  const SubgraphArrays& arrays = graph.blocks().arrays(first.device());
  return sum_neighbors(x, graph,
                       {.weights = arrays.edges.values,
                        .group_scales = arrays.sum_scales,
                        .scale = 1 - alpha,
                        .added = first,
                        .added_scale = alpha});
}

at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options) {
  const auto score = [](const at::Tensor& rows, const at::Tensor& att) {
    return (rows.unflatten(1, att.sizes()) * att).sum(2);
  };
  const Embeddings as_sources(score(x.own(), att_source), score(x.halo(), att_source));
  const at::Tensor scores =
      gather_sources(as_sources, graph) + gather_targets(score(x.own(), att_target), graph);
  const at::Tensor softmax = edge_softmax(at::leaky_relu(scores, options.negative_slope), graph);
  return weigh_neighbors(x, hindsight::dropout(softmax, options.dropout, options.key).tensor(),
                         graph);
}

}  // namespace hindsight::device
