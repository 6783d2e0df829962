#pragma once

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <type_traits>

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>

#include <hindsight/kernels/device/elements.h>
#include <hindsight/kernels/device/sparse_matrix.h>

namespace hindsight::device {

/// Whether an operator on these tensors, of which some may be undefined, takes the path in this
/// folder. Throws InputError if they are on several devices.
bool applies(std::string_view operation, at::TensorList tensors);

/// Runs `element(0)` to `element(count - 1)` on `where`, or so many teams. The host's threads stand
/// in for any device but a GPU.
void launch(const Element& element, int64_t count, at::Device where);

/// Tells `watcher` of each later launch on a device that the host's threads stand in for.
void watch_launches(std::function<void(const Element& element, int64_t count)> watcher);

/// Calls `body` with the columns of a lane, as a constant. A view may start anywhere, and a wide
/// load may not, so it needs to know the `arrays` that could be views.
template <typename Body>
void in_lanes(int64_t width, std::initializer_list<const float*> arrays, const Body& body) {
  const auto aligned = [](const float* data) {
    return reinterpret_cast<uintptr_t>(data) % alignof(Floats<kWide>) == 0;
  };
  if (width % kWide == 0 && std::ranges::all_of(arrays, aligned)) {
    body(std::integral_constant<int, kWide>());
  } else {
    body(std::integral_constant<int, 1>());
  }
}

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

/// For a tensor whose last dimension is its columns.
TeamShape column_teams(const at::Tensor& like, int lane_columns);

/// The sums of `terms` for each chunk and column.
template <typename Terms>
at::Tensor sum_chunks(const Terms& terms, const TeamShape& shape, at::Device where) {
  at::Tensor chunks = at::empty({shape.chunks, shape.lanes * Terms::kColumns, Terms::kSums},
                                at::TensorOptions(at::kDouble).device(where));
  const ChunkSums<Terms::kSums> kept{
      static_cast<std::array<double, Terms::kSums>*>(chunks.data_ptr())};
  launch(SumChunks<Terms>{terms, kept, shape}, shape.teams(), where);
  return chunks;
}

template <typename Finish>
void join_chunks(const at::Tensor& chunks, const Finish& finish) {
  const ChunkSums<Finish::kSums> kept{
      static_cast<std::array<double, Finish::kSums>*>(chunks.data_ptr())};
  const TeamShape shape{chunks.size(0), chunks.size(1), /*side_by_side=*/4, /*chunks=*/1};
  launch(JoinChunks<Finish>{kept, finish, shape}, shape.teams(), chunks.device());
}

/// Sums `terms` over the rows of a matrix `like`, and gives each column's sums to `finish`.
template <typename Terms, typename Finish>
void launch_column_sums(const Terms& terms, const Finish& finish, const at::Tensor& like) {
  join_chunks(sum_chunks(terms, column_teams(like, Terms::kColumns), like.device()), finish);
}

}  // namespace hindsight::device
