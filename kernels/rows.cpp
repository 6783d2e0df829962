#include <algorithm>

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/csr.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

struct Rows::State {
  int64_t size = 0;
  int64_t width = 0;
  at::Tensor dense;
  at::Tensor table;
  at::Tensor extra;
  int64_t table_version = 0;
  Ids ids;
  std::shared_ptr<const Csr> sparse;
};

namespace {

int64_t version_of(const at::Tensor& table) { return table.is_inference() ? 0 : table._version(); }

at::Tensor gather_rows(const Rows::Source& source, int64_t size) {
  const cpu::RowTable from = table_of(source);
  at::Tensor dense = at::empty({size, from.table.cols}, at::kFloat);
  const cpu::Matrix to = matrix_of(dense);
  parallel_for(size, rows_per_task(to.cols), [&](int64_t begin, int64_t end) {
    for (int64_t r = begin; r < end; ++r) {
      cpu::prefetch_row(from.row(std::min(r + 2, end - 1)), to.cols);
      std::copy_n(from.row(r), to.cols, to.row(r));
    }
  });
  return dense;
}

at::Tensor densify(const Csr& sparse) {
  at::Tensor dense = at::zeros({sparse.num_rows(), sparse.num_columns}, at::kFloat);
  const cpu::Matrix to = matrix_of(dense);
  for (int64_t r = 0; r < to.rows; ++r) {
    for (EdgeId e = sparse.offsets[r]; e < sparse.offsets[r + 1]; ++e) {
      to.row(r)[sparse.columns[e]] += sparse.values.empty() ? 1 : sparse.values[e];
    }
  }
  return dense;
}

Csr picked_rows(const Csr& all, std::span<const NodeId> rows) {
  Csr some{.num_columns = all.num_columns};
  for (const NodeId row : rows) {
    const auto append = [&](auto& to, const auto& from) {
      to.insert(to.end(), from.begin() + all.offsets[row], from.begin() + all.offsets[row + 1]);
    };
    append(some.columns, all.columns);
    if (!all.values.empty()) append(some.values, all.values);
    some.offsets.push_back(std::ssize(some.columns));
  }
  return some;
}

}  // namespace

Rows::Rows(const at::Tensor& dense) : state_(std::make_shared<State>()) {
  if (!dense.defined() || dense.dim() != 2) {
    throw InputError("expected a matrix with a row per node, got {}", describe(dense));
  }
  *state_ = {.size = dense.size(0), .width = dense.size(1), .dense = widened(dense)};
}

Rows Rows::in_table(at::Tensor table, Ids ids) {
  check_tensor("Rows::in_table", "table", table, {kAnySize, kAnySize});
  if (!table.is_cpu()) throw InputError("Rows::in_table: the table must be on the CPU");
  if (!ids->empty() && (ids->front() < 0 || ids->back() >= table.size(0) ||
                        std::ranges::adjacent_find(*ids, std::greater_equal()) != ids->end())) {
    throw InputError("Rows::in_table: ids must rise within 0 to {}", table.size(0) - 1);
  }
  table = table.detach().contiguous();
  return Rows(std::make_shared<State>(State{.size = std::ssize(*ids),
                                            .width = table.size(1),
                                            .table = table,
                                            .table_version = version_of(table),
                                            .ids = std::move(ids)}));
}

Rows Rows::in_tables(at::Tensor table, at::Tensor extra, Ids ids) {
  const Rows none = in_table(std::move(table), std::make_shared<std::vector<NodeId>>());
  check_tensor("Rows::in_tables", "extra", extra, {kAnySize, none.width()});
  State state = *none.state_;
  const auto exists = [first = -extra.size(0), end = state.table.size(0)](NodeId id) {
    return id >= first && id < end;
  };
  if (!extra.is_cpu() || !std::ranges::all_of(*ids, exists)) {
    throw InputError("Rows::in_tables: both must be on the CPU, and the ids from {} to {}",
                     -extra.size(0), state.table.size(0) - 1);
  }
  state.size = std::ssize(*ids);
  extra = extra.detach().contiguous();
  state.extra = std::move(extra);
  state.ids = std::move(ids);
  return Rows(std::make_shared<State>(std::move(state)));
}

Rows Rows::sparse(Csr matrix) {
  const auto in_range = [&](int32_t column) { return column >= 0 && column < matrix.num_columns; };
  if (matrix.offsets.empty() || matrix.offsets.front() != 0 ||
      !std::ranges::is_sorted(matrix.offsets) ||
      matrix.num_entries() != std::ssize(matrix.columns) ||
      !std::ranges::all_of(matrix.columns, in_range) ||
      (!matrix.values.empty() && matrix.values.size() != matrix.columns.size())) {
    throw InputError(
        "Rows::sparse: offsets must rise from 0 to the number of entries, and each entry needs a "
        "column below {}",
        matrix.num_columns);
  }
  return Rows(std::make_shared<State>(State{.size = matrix.num_rows(),
                                            .width = matrix.num_columns,
                                            .sparse = std::make_shared<Csr>(std::move(matrix))}));
}

int64_t Rows::size() const { return state_->size; }
int64_t Rows::width() const { return state_->width; }
at::Device Rows::device() const {
  return state_->dense.defined() ? state_->dense.device() : at::kCPU;
}
std::shared_ptr<const Csr> Rows::sparse_matrix() const { return state_->sparse; }

Rows Rows::picked(std::span<const NodeId> places) const {
  if (std::ranges::any_of(places, [&](NodeId place) { return place < 0 || place >= size(); })) {
    throw InputError("Rows::picked: places must be from 0 to {}", size() - 1);
  }
  if (state_->sparse) return sparse(picked_rows(*state_->sparse, places));
  const Source rows = source();
  auto ids = std::make_shared<std::vector<NodeId>>(places.begin(), places.end());
  if (rows.ids != nullptr) {
    for (NodeId& id : *ids) id = rows.ids[id];
  }
  if (rows.extra.defined()) return in_tables(rows.values, rows.extra, std::move(ids));
  if (!rows.values.is_cpu() || rows.values.requires_grad() || rows.values.numel() == 0)
    return rows.values.index_select(0, at::tensor(*ids).to(rows.values.device()));
  if (std::ranges::adjacent_find(*ids, std::greater_equal()) == ids->end())
    return in_table(rows.values, std::move(ids));
  check_tensor("Rows::picked", "the rows", rows.values, {kAnySize, kAnySize});
  return gather_rows({rows.values, ids->data()}, std::ssize(*ids));
}

at::Tensor Rows::table() const { return state_->table; }

Rows Rows::same_rows_of(const at::Tensor& other, const at::Tensor& other_extra) const {
  if (!state_->ids) throw InputError("Rows::same_rows_of: these rows lie in no table");
  return state_->extra.defined() ? in_tables(other, other_extra, state_->ids)
                                 : in_table(other, state_->ids);
}

const at::Tensor& Rows::tensor() const {
  if (!state_->dense.defined()) {
    const PhaseTimer timer(Phase::kRowOperations);
    at::Tensor dense =
        state_->sparse ? densify(*state_->sparse) : gather_rows(source_in_table(), size());
    *state_ = {.size = size(), .width = width(), .dense = std::move(dense)};
  }
  return state_->dense;
}

at::Tensor Rows::peek() const {
  const Source rows = source();
  return rows.ids == nullptr ? rows.values : tensor();
}

Rows::Source Rows::source() const {
  if (!state_->table.defined()) {
    // Any other layout is left for the operator to refuse by name.
    return {.values = tensor().layout() == at::kStrided ? tensor().contiguous() : tensor()};
  }
  return source_in_table();
}

Rows::Source Rows::source_in_table() const {
  if (size() == 0) return {.values = state_->table.narrow(0, 0, 0)};
  if (version_of(state_->table) != state_->table_version) {
    throw InputError(
        "these pulled rows are read in place, and a later push has changed their history; call "
        "tensor() or halo() on rows that must outlive their batch");
  }
  const std::vector<NodeId>& ids = *state_->ids;
  if (state_->extra.defined()) return {state_->table, ids.data(), state_->extra};
  if (ids.back() - ids.front() + 1 == size())
    return {.values = state_->table.narrow(0, ids.front(), size())};
  return {.values = state_->table, .ids = ids.data()};
}

}  // namespace hindsight
