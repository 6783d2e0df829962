#include <algorithm>
#include <numeric>

#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/sparse_matrix.h>

namespace hindsight::device {
namespace {

// On the CPU, counting is several times as fast as LibTorch's sort.
EdgeGroups counted_by_column(const SparseMatrix& matrix) {
  const EdgeView rows = matrix.by_row.view();
  const int64_t entries = matrix.by_row.entries();
  EdgeGroups columns{.offsets = matrix.by_row.offsets.new_zeros({matrix.num_columns + 1}),
                     .ends = matrix.by_row.ends.new_empty({entries}),
                     .places = matrix.by_row.offsets.new_empty({entries})};
  const std::span offsets(columns.offsets.data_ptr<EdgeId>(), matrix.num_columns + 1);
  for (const NodeId column : std::span(rows.ends, entries)) ++offsets[column + 1];
  columns.longest = std::ranges::max(offsets);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());

  std::vector<EdgeId> next(offsets.begin(), offsets.end());
  auto* ends = columns.ends.data_ptr<NodeId>();
  auto* places = columns.places.data_ptr<EdgeId>();
  for (NodeId row = 0; row < rows.groups; ++row) {
    for (EdgeId e = rows.offsets[row]; e < rows.offsets[row + 1]; ++e) {
      ends[next[rows.ends[e]]] = row;
      places[next[rows.ends[e]]++] = e;
    }
  }
  return columns;
}

EdgeGroups sorted_by_column(const SparseMatrix& matrix) {
  const auto [columns, places] = matrix.by_row.ends.sort(/*stable=*/std::optional(true), 0);
  return {.offsets = offsets_of(columns, matrix.num_columns),
          .ends = matrix.rows().index_select(0, places),
          .places = places,
          .longest = matrix.by_row.entries()};
}

}  // namespace

at::Tensor SparseMatrix::rows() const {
  if (known_rows.defined()) return known_rows;
  at::Tensor out = by_row.ends.new_empty({by_row.entries()});
  launch_fold(SpreadGroups{{}, out.data_ptr<NodeId>()}, by_row, 1);
  return out;
}

const EdgeGroups& SparseMatrix::by_column() const {
  if (!sorted->offsets.defined())
    *sorted = by_row.ends.is_cpu() ? counted_by_column(*this) : sorted_by_column(*this);
  return *sorted;
}

at::Tensor SparseMatrix::dense() const {
  at::Tensor out = by_row.ends.new_zeros({by_row.groups(), num_columns}, at::kFloat);
  launch(Densify{by_row.view(), data_or_null(values), out.data_ptr<float>(), num_columns},
         by_row.groups(), out.device());
  return out;
}

at::Tensor offsets_of(const at::Tensor& groups, int64_t count) {
  at::Tensor offsets = groups.new_empty({count + 1}, at::kLong);
  launch(FindOffset{groups.const_data_ptr<NodeId>(), groups.size(0), offsets.data_ptr<EdgeId>()},
         count + 1, groups.device());
  return offsets;
}

at::Tensor divided_by_sizes(const EdgeGroups& edges, const at::Tensor& numerators) {
  at::Tensor out = edges.offsets.new_empty({edges.groups()}, at::kFloat);
  launch(DivideBySize{edges.view().offsets, data_or_null(numerators), out.data_ptr<float>()},
         edges.groups(), out.device());
  return out;
}

}  // namespace hindsight::device
