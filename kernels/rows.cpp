#include <algorithm>

#include <ATen/ops/cat.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/csr.h>
#include <hindsight/core/error.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/embeddings.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/pulled_gradient.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/rows.h>

namespace hindsight {

namespace {

int64_t version_of(const at::Tensor& whole) { return whole.is_inference() ? 0 : whole._version(); }

at::Tensor gather_rows(const RowSource& source, int64_t size, RowDropout dropout = {}) {
  const cpu::IndexedRows from = indexed_rows(source);
  at::Tensor dense = at::empty({size, from.matrix.cols}, at::kFloat);
  const cpu::Matrix to = matrix_of(dense);
  parallel_for(size, rows_per_task(to.cols), [&](int64_t begin, int64_t end) {
    if (dropout) {
      cpu::dropout_rows(from, dropout.probability, dropout.key, to, begin, end);
      return;
    }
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

const at::Tensor& StoredRows::tracked() const { return gradient ? gradient->token() : values; }

RowForm::RowForm(at::Tensor dense)
    : size_(dense.size(0)), width_(dense.size(1)), dense_(std::move(dense)) {}

RowForm::RowForm(const at::Tensor& whole, at::Tensor extra, Rows::Ids ids)
    : size_(std::ssize(*ids)),
      width_(whole.size(1)),
      whole_(whole.detach().contiguous()),
      extra_(std::move(extra)),
      whole_version_(version_of(whole_)),
      ids_(std::move(ids)) {}

RowForm::RowForm(Csr sparse)
    : size_(sparse.num_rows()),
      width_(sparse.num_columns),
      sparse_(std::make_shared<Csr>(std::move(sparse))) {}

RowForm::RowForm(device::SparseMatrix sparse)
    : size_(sparse.by_row.groups()),
      width_(sparse.num_columns),
      device_sparse_(std::make_shared<device::SparseMatrix>(std::move(sparse))) {}

RowForm::RowForm(at::Tensor whole, at::Tensor ids)
    : size_(ids.size(0)),
      width_(whole.size(1)),
      whole_(std::move(whole)),
      whole_version_(version_of(whole_)),
      device_ids_(std::move(ids)) {}

at::Device RowForm::device() const {
  if (device_ids_.defined()) return device_ids_.device();
  if (device_sparse_) return device_sparse_->by_row.ends.device();
  return dense_.defined() ? dense_.device() : at::kCPU;
}

Rows::Rows(const at::Tensor& dense) {
  if (!dense.defined() || dense.dim() != 2) {
    throw InputError("expected a matrix with a row per node, got {}", describe(dense));
  }
  form_ = std::make_shared<RowForm>(widened(dense));
}

Rows Rows::in_place(const at::Tensor& whole, Ids ids) {
  check_tensor("Rows::in_place", "the matrix", whole, {kAnySize, kAnySize});
  if (!whole.is_cpu()) throw InputError("Rows::in_place: the matrix must be on the CPU");
  if (!ids->empty() &&
      (ids->front() < 0 || ids->back() >= whole.size(0) || !rises_strictly(*ids))) {
    throw InputError("Rows::in_place: ids must rise within 0 to {}", whole.size(0) - 1);
  }
  return Rows(std::make_shared<RowForm>(whole, at::Tensor(), std::move(ids)));
}

Rows rows_of_two(const at::Tensor& whole, const at::Tensor& extra, Rows::Ids ids) {
  check_tensor("rows_of_two", "the matrix", whole, {kAnySize, kAnySize});
  check_tensor("rows_of_two", "extra", extra, {kAnySize, whole.size(1)});
  const auto exists = [first = -extra.size(0), end = whole.size(0)](NodeId id) {
    return id >= first && id < end;
  };
  if (!whole.is_cpu() || !extra.is_cpu() || !std::ranges::all_of(*ids, exists)) {
    throw InputError("rows_of_two: both must be on the CPU, and the ids from {} to {}",
                     -extra.size(0), whole.size(0) - 1);
  }
  return Rows(std::make_shared<RowForm>(whole, extra.detach().contiguous(), std::move(ids)));
}

Rows sparse_rows(Csr matrix) {
  const auto in_range = [&](int32_t column) { return column >= 0 && column < matrix.num_columns; };
  if (matrix.offsets.empty() || matrix.offsets.front() != 0 ||
      !std::ranges::is_sorted(matrix.offsets) ||
      matrix.num_entries() != std::ssize(matrix.columns) ||
      !std::ranges::all_of(matrix.columns, in_range) ||
      (!matrix.values.empty() && matrix.values.size() != matrix.columns.size())) {
    throw InputError(
        "sparse_rows: offsets must rise from 0 to the number of entries, and each entry needs a "
        "column below {}",
        matrix.num_columns);
  }
  return Rows(std::make_shared<RowForm>(std::move(matrix)));
}

int64_t Rows::size() const { return form_->size(); }
int64_t Rows::width() const { return form_->width(); }
at::Device Rows::device() const { return form_->device(); }
const at::Tensor& Rows::tensor() const { return form_->tensor(); }

at::Tensor Rows::peek() const {
  const RowSource rows = form_->source();
  return rows.ids == nullptr ? rows.values : tensor();
}

Rows Rows::picked(std::span<const NodeId> places) const {
  if (std::ranges::any_of(places, [&](NodeId place) { return place < 0 || place >= size(); })) {
    throw InputError("Rows::picked: places must be from 0 to {}", size() - 1);
  }
  if (const auto sparse = form_->sparse_matrix()) return sparse_rows(picked_rows(*sparse, places));
  const RowSource rows = form_->source();
  auto ids = std::make_shared<std::vector<NodeId>>(places.begin(), places.end());
  if (rows.ids != nullptr) {
    for (NodeId& id : *ids) id = rows.ids[id];
  }
  if (rows.extra.defined()) return rows_of_two(rows.values, rows.extra, std::move(ids));
  if (!rows.values.is_cpu() || rows.values.requires_grad() || rows.values.numel() == 0)
    return rows.values.index_select(0, at::tensor(*ids).to(rows.values.device()));
  if (rises_strictly(*ids)) return in_place(rows.values, std::move(ids));
  check_tensor("Rows::picked", "the rows", rows.values, {kAnySize, kAnySize});
  return gather_rows({rows.values, ids->data()}, std::ssize(*ids));
}

Rows RowForm::same_rows_of(const at::Tensor& other, const at::Tensor& other_extra) const {
  if (!ids_) throw InputError("same_rows_of: these rows lie in no larger matrix");
  return extra_.defined() ? rows_of_two(other, other_extra, ids_) : Rows::in_place(other, ids_);
}

Rows RowForm::with_dropout(RowDropout dropout) const {
  const auto form = std::make_shared<RowForm>(*this);
  form->dropout_ = dropout;
  return Rows(form);
}

Rows RowForm::with_gradient(std::shared_ptr<PulledGradient> gradient) const {
  const auto form = std::make_shared<RowForm>(*this);
  form->gradient_ = std::move(gradient);
  return Rows(form);
}

int64_t RowForm::changes() const {
  if (!dense_.defined()) return 0;
  return dense_.requires_grad() ? -1 : version_of(dense_);
}

at::Tensor RowForm::made_dense() const {
  const PhaseTimer timer(Phase::kRowOperations);
  if (is_sparse()) return sparse_ ? densify(*sparse_) : device_sparse_->dense();
  const StoredRows rows = unfinished();
  at::Tensor dense;
  if (dense_.defined() && !dropout_) {
    dense = dense_.detach();
  } else {
    dense = rows.values.is_cpu() ? gather_rows(rows, size_, dropout_)
                                 : device::gathered(rows.values, device_ids_, dropout_);
  }
  if (!gradient_) return dense;
  // They learn from later operations, even if this first reader needs no gradient.
  const at::AutoGradMode learning(true);
  return record_backward(std::move(dense), {gradient_->token()}, {},
                         [gradient = gradient_, dropout = dropout_](BackwardPass& pass) {
                           gradient->owe(pass.grad(), dropout);
                         });
}

const at::Tensor& RowForm::tensor() {
  if (!dense_.defined() || dropout_ || gradient_) *this = RowForm(made_dense());
  return dense_;
}

RowSource RowForm::source() {
  if (whole().defined() && !device_ids_.defined()) return source_in_place();
  // Any other layout is left for the operator to refuse by name.
  return {.values = tensor().layout() == at::kStrided ? tensor().contiguous() : tensor()};
}

StoredRows RowForm::stored() {
  return whole_.defined() || gradient_ ? unfinished() : StoredRows{source()};
}

StoredRows RowForm::unfinished() const {
  const RowSource rows = whole_.defined() ? source_in_place() : RowSource{dense_.contiguous()};
  return {rows, device_ids_, dropout_, gradient_};
}

RowSource RowForm::source_in_place() const {
  if (size_ == 0) return {.values = whole_.narrow(0, 0, 0)};
  if (version_of(whole_) != whole_version_) {
    throw InputError(
        "these pulled rows are read in place, and a later push has changed their history; call "
        "tensor() or halo() on rows that must outlive their batch");
  }
  if (device_ids_.defined()) return {.values = whole_};
  const std::vector<NodeId>& ids = *ids_;
  if (extra_.defined()) return {whole_, ids.data(), extra_};
  if (ids.back() - ids.front() + 1 == size_)
    return {.values = whole_.narrow(0, ids.front(), size_)};
  return {.values = whole_, .ids = ids.data()};
}

Embeddings::Embeddings(const Rows& own)
    : Embeddings(own,
                 at::empty({0, own.width()}, at::TensorOptions(at::kFloat).device(own.device()))) {}

Embeddings::Embeddings(Rows own, Rows halo) : own_(std::move(own)), halo_(std::move(halo)) {
  if (own_.width() != halo_.width()) {
    throw InputError("Embeddings: own rows are {} wide, but halo rows are {} wide", own_.width(),
                     halo_.width());
  }
}

at::Tensor Embeddings::joined() const {
  return halo_.size() == 0 ? own() : at::cat({own_.peek(), halo_.peek()});
}

}  // namespace hindsight
