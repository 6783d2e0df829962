#pragma once

// The operators on an accelerator: LibTorch's own where they are enough, and otherwise the kernels
// of elements.h. All of it runs on CPU tensors too. The fronts have checked the arguments.

#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/linear.h>

namespace hindsight::device {

at::Tensor aggregate(const Embeddings& x, const Subgraph& graph, const AggregateOptions& options);
at::Tensor propagate(const Embeddings& x, const at::Tensor& first, const Subgraph& graph,
                     float alpha);
at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options);

/// It reads back how many edges are left.
Subgraph drop_edges(const Subgraph& graph, float probability, RandomKey key);
SparseMatrix dropout(SparseMatrix x, float probability, RandomKey key);
/// `x` is contiguous.
at::Tensor add_noise(const at::Tensor& x, float deviation, RandomKey key);

/// The weights, the bias and the residual of these two are contiguous.
at::Tensor linear(const std::vector<LinearTerm>& terms, const at::Tensor& bias,
                  const Ending& ending);
at::Tensor ended(const at::Tensor& result, const Ending& ending);

/// Both are contiguous.
at::Tensor row_distances(const at::Tensor& a, const at::Tensor& b);

at::Tensor batch_norm(const at::Tensor& x, const BatchNormState& norm, const Ending& ending);
at::Tensor mlp(const at::Tensor& x, const MlpState& state, const Ending& ending);

}  // namespace hindsight::device
