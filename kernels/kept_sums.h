#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include <hindsight/kernels/aggregate.h>

namespace hindsight {

/// One kind of aggregate of the features, for every node of a graph. No step changes it, so it is
/// computed once, when a layer first asks for it.
class KeptSums {
 public:
  /// Gives a row for each node of the graph.
  using Compute = std::function<at::Tensor(const AggregateOptions&)>;

  explicit KeptSums(Compute compute) : compute_(std::move(compute)) {}

  /// The rows of the rising `nodes`, as a tensor of their own. Undefined if another kind is kept.
  at::Tensor rows(const Rows::Ids& nodes, Reduce reduce, bool weighted);

 private:
  Compute compute_;
  std::optional<std::pair<Reduce, bool>> kind_;
  at::Tensor sums_;
};

/// Ties a batch's features to the kept sums of its own `nodes`.
class FeatureSums {
 public:
  FeatureSums(std::shared_ptr<KeptSums> kept, Rows::Ids nodes, const Embeddings& x, Subgraph graph);

  /// Null unless these are still a batch's features and all its edges, as they were loaded.
  static const FeatureSums* of(const Embeddings& x, const Subgraph& graph);

  /// As aggregate without a self term, or undefined.
  at::Tensor aggregated(const AggregateOptions& options) const {
    return kept_->rows(nodes_, options.reduce, options.weighted);
  }

 private:
  std::shared_ptr<KeptSums> kept_;
  Rows::Ids nodes_;
  Subgraph graph_;
  std::pair<int64_t, int64_t> versions_;
};

}  // namespace hindsight
