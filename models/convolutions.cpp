#include <cmath>
#include <string>

#include <ATen/autocast_mode.h>
#include <torch/nn/init.h>

#include <hindsight/core/error.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {
namespace {

torch::Tensor glorot(int64_t rows, int64_t columns) {
  return torch::nn::init::xavier_uniform_(torch::empty({rows, columns}));
}

torch::Tensor degree_factors(Scaler scaler, const torch::Tensor& logs, const torch::Tensor& mean) {
  if (scaler == Scaler::kAmplification) return logs / mean;
  return (mean / (logs + 1e-5)) * logs.sign();
}

}  // namespace

SageConvImpl::SageConvImpl(int64_t in, int64_t out)
    : neighbors(register_module("neighbors", Linear(in, out))),
      root(register_module("root", Linear(in, out, Bias::kWithout))) {}

torch::Tensor SageConvImpl::forward(const Embeddings& x, const Subgraph& graph,
                                    const Ending& ending) const {
  const AggregateOptions mean{.reduce = Reduce::kMean};
  const LinearTerm own{x.own_rows(), root->weight};
  if (!cheaper_to_map_first(x, graph, root->weight.size(0))) {
    return fused_linear({{aggregate(x, graph, mean), neighbors->weight}, own}, neighbors->bias,
                        ending);
  }
  const torch::Tensor messages = aggregate(map_linear(x, neighbors->weight), graph, mean);
  return ended(fused_linear({own}, neighbors->bias, {.residual = messages}), ending);
}

GcnConvImpl::GcnConvImpl(int64_t in, int64_t out)
    : weight(register_parameter("weight", glorot(out, in))),
      bias(register_parameter("bias", torch::zeros({out}))) {}

torch::Tensor GcnConvImpl::forward(const Embeddings& x, const Subgraph& graph,
                                   const Ending& ending) const {
  const AggregateOptions weighted{.weighted = true};
  if (!cheaper_to_map_first(x, graph, weight.size(0))) {
    return fused_linear({{aggregate(x, graph, weighted), weight}}, bias, ending);
  }
  return ended(aggregate(map_linear(x, weight), graph, weighted).add_(bias), ending);
}

GinSumImpl::GinSumImpl() : eps(register_parameter("eps", torch::zeros({1}))) {}

torch::Tensor GinSumImpl::forward(const Embeddings& x, const Subgraph& graph) const {
  return aggregate(x, graph, {.self_weight = 1 + eps});
}

GatConvImpl::GatConvImpl(int64_t in, int64_t out_per_head, const GatConvOptions& options)
    : options_(options) {
  if (in < 1 || out_per_head < 1 || options.heads < 1) {
    throw InputError("GatConv: widths and heads must be at least 1, got {} to {} heads of {}", in,
                     options.heads, out_per_head);
  }
  if (std::isnan(options.dropout) || options.dropout < 0 || options.dropout > 1)
    throw InputError("GatConv: the dropout must be from 0 to 1, got {}", options.dropout);
  const int64_t joined = options.heads * out_per_head;
  weight = register_parameter("weight", glorot(joined, in));
  att_source = register_parameter("att_source", glorot(options.heads, out_per_head));
  att_target = register_parameter("att_target", glorot(options.heads, out_per_head));
  bias = register_parameter("bias", torch::zeros({options.concat ? joined : out_per_head}));
}

torch::Tensor GatConvImpl::forward(const Embeddings& x, const Subgraph& graph, LayerState& state,
                                   const Ending& ending) const {
  AttentionOptions attention{.negative_slope = options_.negative_slope};
  if (is_training() && options_.dropout > 0) {
    attention.dropout = options_.dropout;
    attention.key = state.next_key();
  }
  torch::Tensor out = cheaper_to_attend_first(x, graph, options_.heads, att_source.size(1))
                          ? attend_then_map(x, graph, attention)
                          : attend(map_linear(x, weight), att_source, att_target, graph, attention);
  if (!options_.concat && options_.heads > 1) out = out.unflatten(1, att_source.sizes()).mean(1);
  return ended(out.add_(bias), ending);
}

// Scores and sums are both linear in the mapped rows, so the map can move out of them.
torch::Tensor GatConvImpl::attend_then_map(const Embeddings& x, const Subgraph& graph,
                                           AttentionOptions attention) const {
  const torch::Tensor maps = weight.unflatten(0, att_source.sizes());
  const auto of_inputs = [&](const torch::Tensor& att) { return (att.unsqueeze(2) * maps).sum(1); };
  attention.heads_share_rows = true;
  const torch::Tensor sums =
      attend(x, of_inputs(att_source), of_inputs(att_target), graph, attention);
  std::vector<torch::Tensor> heads = sums.split(x.width(), 1);
  const std::vector<torch::Tensor> head_maps = maps.unbind();
  for (size_t head = 0; head < heads.size(); ++head)
    heads[head] = fused_linear({{heads[head], head_maps[head]}});
  return torch::cat(heads, 1);
}

torch::Tensor AppnpConvImpl::forward(const Embeddings& x, const torch::Tensor& first,
                                     const Subgraph& graph) const {
  return propagate(x, first, graph, alpha_);
}

Gcn2ConvImpl::Gcn2ConvImpl(int64_t width, double alpha, double beta) : alpha_(alpha), beta_(beta) {
  if (width < 1) throw InputError("Gcn2Conv: the width must be at least 1, got {}", width);
  if (!std::isfinite(beta)) throw InputError("Gcn2Conv: beta must be finite, got {}", beta);
  weight = register_parameter("weight", glorot(width, width));
}

torch::Tensor Gcn2ConvImpl::forward(const Embeddings& x, const torch::Tensor& first,
                                    const Subgraph& graph, const Ending& ending) const {
  const torch::Tensor mixed = propagate(x, first, graph, alpha_);
  if (mixed.is_cpu() && !at::autocast::is_autocast_enabled(at::kCPU)) {
    // With the identity in the matrix, the rows cross memory once.
    const torch::Tensor map = (beta_ * weight).add(torch::eye(weight.size(0)), 1 - beta_);
    return fused_linear({{mixed, map}}, {}, ending);
  }
  // Products in bf16 or tf32 would round the identity's share in every layer.
  return ended(fused_linear({{mixed, beta_ * weight}}).add(mixed, 1 - beta_), ending);
}

PnaConvImpl::PnaConvImpl(int64_t in, int64_t out, PnaConvOptions options)
    : root(register_module("root", Linear(in, out))),
      mean_log_degree(register_buffer("mean_log_degree", torch::zeros({1}))),
      options_(std::move(options)) {
  const size_t pairs = options_.aggregators.size() * options_.scalers.size();
  if (pairs == 0) throw InputError("PnaConv: needs at least one aggregator and one scaler");
  const auto befores = register_module("before", std::make_shared<Module>());
  const auto afters = register_module("after", std::make_shared<Module>());
  for (size_t pair = 0; pair < pairs; ++pair) {
    before.emplace_back(befores->register_module(std::to_string(pair), Linear(in, out)));
    after.emplace_back(afters->register_module(std::to_string(pair), Linear(out, out)));
  }
}

torch::Tensor PnaConvImpl::forward(const Embeddings& x, const Subgraph& graph,
                                   const Ending& ending) const {
  const torch::Tensor mean = mean_for(graph);
  const torch::Tensor logs =
      graph.degrees().narrow(0, 0, graph.num_own()).to(mean.device()).log1p().unsqueeze(1);
  torch::Tensor out = root->forward(x.own_rows());
  for (size_t i = 0; i < options_.scalers.size(); ++i) {
    const Scaler scaler = options_.scalers[i];
    out = scaler == Scaler::kIdentity
              ? sum_for_scaler(i, x, graph, out)
              : out.addcmul(sum_for_scaler(i, x, graph, {}), degree_factors(scaler, logs, mean));
  }
  return ended(out, ending);
}

// The pairs that share a scaler share one product, and are scaled together.
torch::Tensor PnaConvImpl::sum_for_scaler(size_t scaler, const Embeddings& x, const Subgraph& graph,
                                          const torch::Tensor& residual) const {
  std::vector<LinearTerm> terms;
  torch::Tensor bias;
  for (size_t i = 0; i < options_.aggregators.size(); ++i) {
    const size_t pair = (i * options_.scalers.size()) + scaler;
    const Embeddings messages = before[pair]->map(x, Activation::kRelu);
    terms.push_back(
        {aggregate(messages, graph, {.reduce = options_.aggregators[i]}), after[pair]->weight});
    bias = bias.defined() ? bias + after[pair]->bias : after[pair]->bias;
  }
  return fused_linear(terms, bias, {.residual = residual});
}

// A graph whose mean is zero has no edges, and is not remembered.
torch::Tensor PnaConvImpl::mean_for(const Subgraph& graph) const {
  const bool known = graph.mean_log_degree() > 0;
  if (is_training() && known) mean_log_degree.fill_(graph.mean_log_degree());
  return mean_log_degree.masked_fill(mean_log_degree == 0, known ? graph.mean_log_degree() : 1);
}

}  // namespace hindsight
