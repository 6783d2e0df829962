#pragma once

// The models again, as dense float64 algebra in the user's numbering. No code of ours runs here.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <hindsight/runtime/modules.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {

/// A graph's edges as matrices, with a row per target and a column per source.
struct DenseGraph {
  explicit DenseGraph(const Graph& graph)
      : counts(torch::zeros({graph.num_nodes(), graph.num_nodes()}, torch::kDouble)),
        weights(counts.clone()) {
    auto count = counts.accessor<double, 2>();
    auto weight = weights.accessor<double, 2>();
    for (NodeId target = 0; target < graph.num_nodes(); ++target) {
      for (EdgeId e = graph.offsets()[target]; e < graph.offsets()[target + 1]; ++e) {
        count[target][graph.sources()[e]] += 1;
        weight[target][graph.sources()[e]] += graph.weighted() ? graph.weights()[e] : 1;
      }
    }
    const torch::Tensor looped = weights + torch::diag(counts.diag().eq(0).to(torch::kDouble));
    const torch::Tensor scale = looped.sum(1).rsqrt();
    normalized = scale.unsqueeze(1) * looped * scale.unsqueeze(0);
    means = counts / counts.sum(1, /*keepdim=*/true).clamp_min(1);
  }

  torch::Tensor counts;
  torch::Tensor weights;
  torch::Tensor normalized;  ///< As for GCN, with loops.
  torch::Tensor means;
};

class Reference {
 public:
  /// Computes a layer for the nodes `own`, from a row of `h` for every node.
  using Layer = std::function<torch::Tensor(Reference&, int layer, const torch::Tensor& h,
                                            const torch::Tensor& own)>;

  Reference(const ScalableGNN& model, const Dataset& data, Layer layer)
      : graph(data.graph),
        layers(model.num_layers()),
        x_(features_of(data).to(torch::kDouble)),
        layer_(std::move(layer)) {
    copy_weights(model);
    for (const int64_t width : model.history_widths()) {
      histories_.push_back(x_.new_zeros({x_.size(0), width}));
    }
  }

  /// Also forgets the gradients.
  void copy_weights(const torch::nn::Module& model) {
    for (const auto& item : model.named_parameters()) {
      parameters[item.key()] = item.value().detach().cpu().to(torch::kDouble).requires_grad_();
    }
    running_.clear();
    if (model.is_training()) return;
    for (const auto& item : model.named_buffers())
      running_[item.key()] = item.value().cpu().to(torch::kDouble);
  }

  /// A training pass over one batch, which pushes to the histories and pulls from them.
  torch::Tensor forward(const torch::Tensor& own) {
    torch::Tensor h = x_;
    for (int layer = 0; layer + 1 < layers; ++layer) {
      h = histories_[layer].index_copy(0, own, layer_(*this, layer, h, own));
      histories_[layer] = h.detach();
    }
    return layer_(*this, layers - 1, h, own);
  }

  /// Each layer for all of `batches` before the next. One batch of all nodes is the plain model.
  torch::Tensor infer(const std::vector<torch::Tensor>& batches) {
    const torch::NoGradGuard no_gradients;
    torch::Tensor h = x_;
    for (int layer = 0; layer < layers; ++layer) {
      std::vector<torch::Tensor> rows;
      rows.reserve(batches.size());
      for (const torch::Tensor& own : batches) rows.push_back(layer_(*this, layer, h, own));
      h = torch::cat(rows).index_select(0, torch::cat(batches).argsort());
      if (layer + 1 < layers) histories_[layer] = h;
    }
    return h;
  }

  torch::Tensor linear(const std::string& name, const torch::Tensor& x) const {
    const torch::Tensor product = x.mm(parameters.at(name + ".weight").t());
    return parameters.contains(name + ".bias") ? product + parameters.at(name + ".bias") : product;
  }

  /// By the running statistics if the model was in evaluation mode and has any, else the batch's.
  torch::Tensor batch_norm(const std::string& name, const torch::Tensor& x) const {
    const bool running = running_.contains(name + ".running_mean");
    const torch::Tensor centered = x - (running ? running_.at(name + ".running_mean") : x.mean(0));
    const torch::Tensor variance =
        running ? running_.at(name + ".running_var") : centered.square().mean(0);
    return (centered / (variance + 1e-5).sqrt() * parameters.at(name + ".weight")) +
           parameters.at(name + ".bias");
  }

  void carry(const std::string& name, const torch::Tensor& own, const torch::Tensor& rows) {
    const auto entry = carried_.try_emplace(name, x_.new_zeros({x_.size(0), rows.size(1)})).first;
    entry->second = entry->second.detach().index_copy(0, own, rows);
  }
  torch::Tensor carried(const std::string& name, const torch::Tensor& own) const {
    return carried_.at(name).index_select(0, own);
  }

  DenseGraph graph;
  int layers;
  std::map<std::string, torch::Tensor> parameters;

 private:
  torch::Tensor x_;
  Layer layer_;
  std::vector<torch::Tensor> histories_;
  std::map<std::string, torch::Tensor> carried_;
  std::map<std::string, torch::Tensor> running_;
};

inline torch::Tensor gradient_of(const torch::Tensor& leaf) {
  return leaf.grad().defined() ? leaf.grad() : torch::zeros_like(leaf);
}

inline void expect_same_gradients(const torch::nn::Module& model, const Reference& reference) {
  for (const auto& item : model.named_parameters()) {
    EXPECT_TRUE(close(gradient_of(item.value()), gradient_of(reference.parameters.at(item.key()))))
        << "the gradient of " << item.key();
  }
}

/// A forward and a backward pass over `batch`, in both.
inline void expect_same_step(ScalableGNN& model, Reference& reference, Batch& batch) {
  model.zero_grad();
  reference.copy_weights(model);
  const torch::Tensor output = model.forward(batch).cpu();
  const torch::Tensor expected = reference.forward(own_ids(batch.graph));
  ASSERT_TRUE(close(output, expected));
  const torch::Tensor direction = torch::randn_like(output);
  output.backward(direction);
  expected.backward(direction.to(torch::kDouble));
  expect_same_gradients(model, reference);
}

inline std::string layer_name(int layer) { return "layers." + std::to_string(layer); }

inline torch::Tensor sage_conv(Reference& r, int layer, const torch::Tensor& h,
                               const torch::Tensor& own) {
  return (r.linear(layer_name(layer) + ".neighbors", r.graph.means.mm(h)) +
          r.linear(layer_name(layer) + ".root", h))
      .index_select(0, own);
}

inline torch::Tensor gcn_conv(Reference& r, int layer, const torch::Tensor& h,
                              const torch::Tensor& own) {
  return r.linear(layer_name(layer), r.graph.normalized.mm(h)).index_select(0, own);
}

inline torch::Tensor sage_layer(Reference& r, int layer, const torch::Tensor& h,
                                const torch::Tensor& own) {
  const torch::Tensor out = sage_conv(r, layer, h, own);
  return layer + 1 < r.layers ? out.relu() : out;
}

inline torch::Tensor gcn_layer(Reference& r, int layer, const torch::Tensor& h,
                               const torch::Tensor& own) {
  const torch::Tensor out = gcn_conv(r, layer, h, own);
  return layer + 1 < r.layers ? out.relu() : out;
}

inline torch::Tensor gin_sum(const Reference& r, int layer, const torch::Tensor& h) {
  return ((1 + r.parameters.at(layer_name(layer) + ".sum.eps")) * h) + r.graph.counts.mm(h);
}

inline torch::Tensor gin_mlp(const Reference& r, int layer, const torch::Tensor& sum) {
  const std::string mlp = layer_name(layer) + ".mlp";
  const torch::Tensor z = r.batch_norm(mlp + ".norm", r.linear(mlp + ".first", sum));
  return r.linear(mlp + ".second", z.relu()).relu();
}

inline torch::Tensor gin_layer(Reference& r, int layer, const torch::Tensor& h,
                               const torch::Tensor& own) {
  const torch::Tensor x = layer == 0 ? r.linear("input", h).relu() : h;
  const torch::Tensor out =
      gin_mlp(r, layer, gin_sum(r, layer, x).index_select(0, own)) + x.index_select(0, own);
  return layer + 1 < r.layers ? out : r.linear("output", out);
}

}  // namespace hindsight::test
