#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <hindsight/engine/recipe/model_registry.h>
#include <hindsight/models/dense.h>
#include <hindsight/models/lipschitz.h>

namespace hindsight {

/// The size and regularisation of a ready-made model.
struct Architecture {
  int64_t layers = 2;
  int64_t hidden = 128;
  double dropout = 0.5;  ///< On hidden rows, and so after each pull.
  double input_dropout = 0;
  double edge_dropout = 0;
  LipschitzPenalty penalty{.weight = 0};

  void declare(OptionList& options);
  /// For a model whose layers have no weights to smooth.
  void declare_without_penalty(OptionList& options);

  /// `width` for each history. Throws InputError, naming the recipe key, for a value out of range.
  std::vector<int64_t> histories_of(int64_t width) const;
  /// The host must learn how many edges dropout has left.
  bool reads_nothing_back() const { return edge_dropout == 0; }

  double dropout_before(int layer) const { return layer == 0 ? input_dropout : dropout; }
  /// What is left of `graph` for one layer, after any edge dropout.
  Subgraph edges_for(const ScalableGNN& model, const Subgraph& graph, LayerState& state) const;
};

/// What a ConvStack puts around its convolutions.
struct Wiring {
  bool batch_norm = false;
  bool residual = false;  ///< Adds a layer's input before the activation, where the widths agree.
  /// The output linear reads every layer's input too (Xu et al., 2018). Implies that linear.
  bool jumping_knowledge = false;
  bool input_linear = false;   ///< A linear map, ReLU and dropout before the first convolution.
  bool output_linear = false;  ///< Dropout and a linear map after the last one.

  void declare(OptionList& options);
  /// For a model that always has both linears.
  void declare_without_linears(OptionList& options);
};

struct StackOptions {
  Architecture architecture;
  Wiring wiring;

  void declare(OptionList& options) {
    architecture.declare(options);
    wiring.declare(options);
  }
};

/// The base of models that stack one kind of convolution. A layer is dropout, the convolution, and
/// unless that gave the scores, batch norm, the residual and the activation. The penalty is on a
/// layer as a function of its own nodes' rows.
class ConvStack : public ScalableGNN {
 public:
  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override;

 protected:
  /// What a kind of convolution needs.
  struct Needs {
    EdgeRules edges;
    torch::Tensor (*activation)(const torch::Tensor&) = nullptr;  ///< By default a fused ReLU.
    bool first_embedding = false;  ///< Carries the input linear's own rows, as "first".
  };

  ConvStack(const DataShape& shape, const StackOptions& options, const Needs& needs);

  /// Registers `make(layer, in, out)` for each layer, as `layers.0` and so on.
  template <typename Make>
  auto make_layers(const Make& make) {
    const auto holder = register_module("layers", std::make_shared<Module>());
    std::vector<decltype(make(0, 0, 0))> layers;
    layers.reserve(num_layers());
    for (int layer = 0; layer < num_layers(); ++layer) {
      layers.emplace_back(holder->register_module(std::to_string(layer),
                                                  make(layer, widths_[layer], widths_[layer + 1])));
    }
    return layers;
  }

  /// Whether the convolution of `layer` gives the class scores itself.
  bool gives_scores(int layer) const { return layer + 1 == num_layers() && output_.is_empty(); }

  virtual torch::Tensor convolve(int layer, const Embeddings& x, const Subgraph& graph,
                                 LayerState& state, const Ending& ending) = 0;

 private:
  static ModelOptions model_options(const DataShape& shape, const StackOptions& options,
                                    const Needs& needs);

  Embeddings layer_input(int layer, const Embeddings& x, LayerState& state);
  torch::Tensor block(int layer, const Embeddings& x, const Subgraph& graph, LayerState& state);
  torch::Tensor add_to_scores(int part, const Rows& rows, const LayerState& state) const;

  Architecture architecture_;
  Wiring wiring_;
  Needs needs_;
  std::vector<int64_t> widths_;  // Into each convolution, and out of the last.
  Linear input_{nullptr};
  Linear output_{nullptr};
  std::vector<BatchNorm> norms_;
};

}  // namespace hindsight
