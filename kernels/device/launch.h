#pragma once

#include <string_view>

#include <ATen/core/Tensor.h>

#include <hindsight/kernels/device/elements.h>
#include <hindsight/kernels/device/sparse_matrix.h>

namespace hindsight::device {

/// Whether an operator on these tensors, of which some may be undefined, takes the path in this
/// folder. Throws InputError if they are on several devices.
bool applies(std::string_view operation, at::TensorList tensors);

/// Runs `element(0)` to `element(count - 1)` on `where`. The host's threads stand in for any device
/// but a GPU.
void launch(const Element& element, int64_t count, at::Device where);

/// How many kernels this process has launched on devices other than the CPU.
int64_t launches_so_far();

/// Runs `fold` over each of the groups, in `lanes` lanes.
template <typename Fold>
void launch_fold(const Fold& fold, const EdgeGroups& edges, int64_t lanes) {
  using State = Fold::State;
  const int64_t states = edges.longest < kLongGroup ? 0 : edges.entries() / kRunEntries * lanes;
  const at::Tensor runs = edges.offsets.new_empty({states * int64_t{sizeof(State)}}, at::kByte);
  Folded<Fold> element{fold, edges.view(), lanes, static_cast<State*>(runs.data_ptr()), true};
  launch(element, states, runs.device());
  element.over_runs = false;
  launch(element, edges.groups() * lanes, runs.device());
}

/// Copies the rows `from_ids` of `from` to the rows `to_ids` of `to`. Both are contiguous, and
/// float32 or bfloat16. Ids are int32 and in range; undefined ones stand for all rows in order.
void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids);

/// The rows `ids` of `matrix`, outside autograd.
at::Tensor gathered(const at::Tensor& matrix, const at::Tensor& ids);

}  // namespace hindsight::device
