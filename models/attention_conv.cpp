#include <cmath>

#include <torch/nn/init.h>

#include <hindsight/core/error.h>
#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/linear.h>
#include <hindsight/models/convolutions.h>

namespace hindsight {

GatConvImpl::GatConvImpl(int64_t in, int64_t out_per_head, const GatConvOptions& options)
    : options_(options) {
  if (in < 1 || out_per_head < 1 || options.heads < 1) {
    throw InputError("GatConv: widths and heads must be at least 1, got {} to {} heads of {}", in,
                     options.heads, out_per_head);
  }
  if (std::isnan(options.dropout) || options.dropout < 0 || options.dropout > 1)
    throw InputError("GatConv: the dropout must be from 0 to 1, got {}", options.dropout);
  const auto glorot = [&](const std::string& name, int64_t rows, int64_t columns) {
    return register_parameter(name,
                              torch::nn::init::xavier_uniform_(torch::empty({rows, columns})));
  };
  const int64_t joined = options.heads * out_per_head;
  weight = glorot("weight", joined, in);
  att_source = glorot("att_source", options.heads, out_per_head);
  att_target = glorot("att_target", options.heads, out_per_head);
  bias = register_parameter("bias", torch::zeros({options.concat ? joined : out_per_head}));
}

torch::Tensor GatConvImpl::forward(const Embeddings& x, const Subgraph& graph, LayerState& state,
                                   const Ending& ending) const {
  AttentionOptions attention{.negative_slope = options_.negative_slope};
  if (is_training() && options_.dropout > 0) {
    attention.dropout = options_.dropout;
    attention.key = state.next_key();
  }
  torch::Tensor out = attend(map_linear(x, weight), att_source, att_target, graph, attention);
  if (!options_.concat && options_.heads > 1) out = out.unflatten(1, att_source.sizes()).mean(1);
  return ended(out.add_(bias), ending);
}

}  // namespace hindsight
