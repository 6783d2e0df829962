#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/engine/model_registry.h>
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

  double dropout_before(int layer) const { return layer == 0 ? input_dropout : dropout; }
  /// What is left of `graph` for one layer, after any edge dropout.
  Subgraph edges_for(const ScalableGNN& model, const Subgraph& graph, LayerState& state) const;
};

}  // namespace hindsight
