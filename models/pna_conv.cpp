#include <string>

#include <hindsight/core/error.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {
namespace {

torch::Tensor degree_factors(Scaler scaler, const torch::Tensor& logs, const torch::Tensor& mean) {
  if (scaler == Scaler::kAmplification) return logs / mean;
  return (mean / (logs + 1e-5)) * logs.sign();
}

}  // namespace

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
