#pragma once

// The operators on an accelerator: LibTorch's own where they are enough, and otherwise the kernels
// of elements.h. All of it runs on CPU tensors too. The fronts have checked the arguments.

#include <hindsight/kernels/aggregate.h>
#include <hindsight/kernels/device/elements.h>
#include <hindsight/kernels/linear.h>

namespace hindsight::device {

/// Whether an operator on these tensors, of which some may be undefined, takes the path in this
/// folder. Throws InputError if they are on several devices.
bool applies(std::string_view operation, at::TensorList tensors);

/// Runs `element(0)` to `element(count - 1)` on `where`. The host's threads stand in for any device
/// but a GPU.
void launch(const Element& element, int64_t count, at::Device where);

/// Copies the rows `from_ids` of `from` to the rows `to_ids` of `to`. Both are contiguous, and
/// float32 or bfloat16. Ids are int32 and in range; undefined ones stand for all rows in order.
void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids);

at::Tensor aggregate(const at::Tensor& own, const at::Tensor& halo, const Subgraph& graph,
                     const AggregateOptions& options);
at::Tensor attend(const Embeddings& x, const at::Tensor& att_source, const at::Tensor& att_target,
                  const Subgraph& graph, const AttentionOptions& options);
at::Tensor linear(const std::vector<LinearTerm>& terms, const at::Tensor& bias,
                  const Ending& ending);
at::Tensor batch_norm(const at::Tensor& x, const BatchNormState& norm, const Ending& ending);
at::Tensor mlp(const at::Tensor& x, const MlpState& state, const Ending& ending);

}  // namespace hindsight::device
