#pragma once

// The wider family of models as dense float64 algebra, with joins where the models carry sums.

#include <cmath>

#include <hindsight/models/conv_stack.h>
#include <hindsight/tests/models/reference.h>

namespace hindsight::test {

constexpr double kAlpha = 0.2;
constexpr double kTheta = 0.7;

// Each of these is a Reference::Layer that gives a convolution alone.

inline torch::Tensor gat_conv(Reference& r, int layer, const torch::Tensor& h,
                              const torch::Tensor& own) {
  const auto parameter = [&](const char* name) {
    return r.parameters.at(layer_name(layer) + name);
  };
  const torch::Tensor source = parameter(".att_source");
  const torch::Tensor mapped =  // Heads by nodes by width.
      h.mm(parameter(".weight").t()).view({h.size(0), source.size(0), -1}).transpose(0, 1);
  const torch::Tensor scores =
      torch::leaky_relu(mapped.matmul(parameter(".att_target").unsqueeze(2)) +
                            mapped.matmul(source.unsqueeze(2)).transpose(1, 2),
                        0.2);
  const torch::Tensor looped = r.graph.counts + torch::diag(r.graph.counts.diag().eq(0));
  const torch::Tensor heads = (scores + looped.log()).softmax(2).matmul(mapped).transpose(0, 1);
  const torch::Tensor bias = parameter(".bias");
  return ((bias.numel() == source.numel() ? heads.flatten(1) : heads.mean(1)) + bias)
      .index_select(0, own);
}

inline torch::Tensor teleported(const Reference& r, const torch::Tensor& h,
                                const torch::Tensor& own) {
  return ((1 - kAlpha) * r.graph.normalized.mm(h).index_select(0, own)) +
         (kAlpha * r.carried("first", own));
}

inline torch::Tensor gcn2_conv(Reference& r, int layer, const torch::Tensor& h,
                               const torch::Tensor& own) {
  const double beta = std::log((kTheta / (layer + 1)) + 1);
  const torch::Tensor mixed = teleported(r, h, own);
  return ((1 - beta) * mixed) + (beta * r.linear(layer_name(layer), mixed));
}

inline torch::Tensor largest_of_neighbors(const DenseGraph& graph, const torch::Tensor& rows) {
  const torch::Tensor largest =
      torch::where(graph.counts.gt(0).unsqueeze(2), rows.unsqueeze(0), -1e30).amax(1);
  return largest * graph.counts.sum(1, /*keepdim=*/true).gt(0);
}

inline torch::Tensor pna_conv(Reference& r, int layer, const torch::Tensor& h,
                              const torch::Tensor& own) {
  const torch::Tensor logs = r.graph.counts.sum(1, /*keepdim=*/true).log1p();
  const std::vector scales{torch::ones_like(logs), logs / logs.mean(),
                           logs.gt(0) * logs.mean() / (logs + 1e-5)};
  torch::Tensor out = r.linear(layer_name(layer) + ".root", h);
  for (int pair = 0; pair < 12; ++pair) {
    const auto name = [&](const char* part) {
      return fmt::format("{}.{}.{}", layer_name(layer), part, pair);
    };
    const torch::Tensor sent = r.linear(name("before"), h).relu();
    torch::Tensor received;
    if (pair / 3 == 0) received = r.graph.means.mm(sent);
    if (pair / 3 == 1) received = largest_of_neighbors(r.graph, sent);
    if (pair / 3 == 2) received = -largest_of_neighbors(r.graph, -sent);
    if (pair / 3 == 3) received = r.graph.counts.mm(sent);
    out = out + (scales[pair % 3] * r.linear(name("after"), received));
  }
  return out.index_select(0, own);
}

/// A Reference::Layer for a convolution with everything that a ConvStack puts around it.
struct StackLayer {
  Reference::Layer conv;
  Wiring wiring;
  bool elu = false;

  torch::Tensor operator()(Reference& r, int layer, torch::Tensor h,
                           const torch::Tensor& own) const {
    if (layer == 0 && wiring.input_linear) {
      h = r.linear("input", h).relu();
      r.carry("first", own, h.index_select(0, own));
    }
    const torch::Tensor input = h.index_select(0, own);
    r.carry("input " + std::to_string(layer), own, input);
    torch::Tensor out = conv(r, layer, h, own);
    const bool last = layer + 1 == r.layers;
    if (last && !wiring.output_linear && !wiring.jumping_knowledge) return out;
    if (wiring.batch_norm) out = r.batch_norm("norms." + std::to_string(layer), out);
    if (wiring.residual && input.size(1) == out.size(1)) out = out + input;
    out = elu ? torch::elu(out) : out.relu();
    if (!last) return out;
    std::vector<torch::Tensor> parts;
    for (int earlier = 0; wiring.jumping_knowledge && earlier <= layer; ++earlier) {
      parts.push_back(r.carried("input " + std::to_string(earlier), own));
    }
    parts.push_back(out);
    return r.linear("output", torch::cat(parts, 1));
  }
};

inline torch::Tensor sage_jk_layer(Reference& r, int layer, const torch::Tensor& h,
                                   const torch::Tensor& own) {
  torch::Tensor out =
      StackLayer{sage_conv, {.batch_norm = true, .jumping_knowledge = true}}(r, layer, h, own);
  if (layer + 1 < r.layers) return out;
  return r.linear("head", torch::leaky_relu(r.batch_norm("head_norm", out), 0.01));
}

inline torch::Tensor appnp_layer(Reference& r, int layer, torch::Tensor h,
                                 const torch::Tensor& own) {
  if (layer == 0) {
    h = r.linear("output", r.linear("input", h).relu());
    r.carry("first", own, h.index_select(0, own));
  }
  return teleported(r, h, own);
}

}  // namespace hindsight::test
