#pragma once

// Datasets that need a learned table, and a model for them.

#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {

constexpr int64_t kDim = 5;

enum class Inputs : uint8_t { kNone, kIds, kDenseAndIds, kSparseAndIds };
constexpr std::array kEveryInput{Inputs::kNone, Inputs::kIds, Inputs::kDenseAndIds,
                                 Inputs::kSparseAndIds};

/// The `index`th of a few huge ids with gaps.
inline int64_t gappy_id(int64_t index) { return index * 100'000'000'003; }

/// A node's first id hints at its class. Its second is any of 40, or missing.
inline Dataset id_problem(Inputs inputs, NodeId nodes = 60) {
  Dataset data = problem_on(random_graph(0, {.nodes = nodes, .edges = int64_t{2} * nodes}), 0,
                            {.sparse = inputs == Inputs::kSparseAndIds});
  if (inputs == Inputs::kNone || inputs == Inputs::kIds) data.features = {};
  if (inputs == Inputs::kNone) return data;
  Random random(RandomKey(0).with("test ids"));
  data.id_features.width = 2;
  for (NodeId node = 0; node < nodes; ++node) {
    data.id_features.values.push_back(gappy_id(data.labels.values[node] + (3 * random.below(4))));
    data.id_features.values.push_back(node % 7 == 0 ? IdFeatures::kMissing
                                                    : gappy_id(random.below(40)));
  }
  return data;
}

/// The nodes' names are `first`, `first + step` and so on.
inline Dataset with_names(Dataset data, int64_t first, int64_t step) {
  std::string text;
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    (text += std::to_string(first + (node * step))) += '\0';
  }
  data.node_names = std::make_shared<const NodeNames>(text);
  return data;
}

inline TrainOptions table_batches(int64_t epochs) {
  TrainOptions options = small_batches(epochs);
  options.embedding.dim = kDim;
  return options;
}

class TwoSageLayers : public ScalableGNN {
 public:
  explicit TwoSageLayers(int64_t in, double dropout)
      : ScalableGNN({.history_widths = {8}}),
        first_(register_module("first", SageConv(in, 8))),
        last_(register_module("last", SageConv(8, kClasses))),
        dropout_(dropout) {}

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override {
    return layer == 0 ? first_(dropout(x, dropout_, state), graph).relu() : last_(x, graph);
  }

 private:
  SageConv first_;
  SageConv last_;
  double dropout_;
};

inline std::shared_ptr<ScalableGNN> sage_for(int64_t input_width) {
  torch::manual_seed(0);
  return std::make_shared<TwoSageLayers>(input_width, 0.1);
}

template <typename Data>
Trainer table_trainer(Data data, const TrainOptions& options) {
  auto model = sage_for(input_width(data, options));
  return {std::move(model), std::move(data), options};
}

/// All rows of a prediction.
inline torch::Tensor rows_of(const PredictedRows& predicted) {
  std::vector<float> values;
  predicted.read([&](int64_t, std::span<const float> rows) {
    values.insert(values.end(), rows.begin(), rows.end());
  });
  return torch::tensor(values).reshape({predicted.rows(), predicted.width()});
}

}  // namespace hindsight::test
