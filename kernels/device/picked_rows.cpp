#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/picked_rows.h>
#include <hindsight/kernels/device/step_keys.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight::device {
namespace {

void launch_move(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
                 const at::Tensor& to_ids, Move how, const Dropping& dropping) {
  const RowMove move{.from = from.data_ptr<float>(),
                     .from_ids = data_or_null<NodeId>(from_ids),
                     .to = to.data_ptr<float>(),
                     .to_ids = data_or_null<NodeId>(to_ids),
                     .width = from.size(1),
                     .how = how,
                     .dropping = dropping};
  const int64_t count = (from_ids.defined() ? from_ids : from).size(0) * move.width;
  in_lanes(move.width, {move.from, move.to},
           [&](auto columns) { launch(MoveRows<columns>{move}, count / columns, from.device()); });
}

}  // namespace

void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids, Move how) {
  launch_move(from, from_ids, to, to_ids, how, {});
  if (!to.is_inference()) to.unsafeGetTensorImpl()->bump_version();
}

at::Tensor gathered(const at::Tensor& matrix, const at::Tensor& ids, const Dropping& dropping) {
  at::Tensor out = matrix.new_empty({(ids.defined() ? ids : matrix).size(0), matrix.size(1)});
  launch_move(matrix, ids, out, {}, Move::kCopy, dropping);
  return out;
}

PickedRows::PickedRows(at::Tensor whole, at::Tensor ids)
    : whole_(std::move(whole)), ids_(std::move(ids)), version_(version_of(whole_)) {}

const at::Tensor& PickedRows::whole() const {
  if (size() > 0) require_unchanged(whole_, version_);
  return whole_;
}

Dropping PickedRows::dropping() const {
  return probability_ > 0 ? device::dropping(probability_, key_) : Dropping();
}

std::optional<PickedRows> PickedRows::with_dropout(float probability, RandomKey key) const {
  if (probability_ > 0) return std::nullopt;
  PickedRows dropped = *this;
  dropped.probability_ = probability;
  dropped.key_ = key;
  return dropped;
}

}  // namespace hindsight::device
