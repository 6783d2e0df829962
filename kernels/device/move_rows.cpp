#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/move_rows.h>
#include <hindsight/kernels/device/step_keys.h>

namespace hindsight::device {
namespace {

void launch_move(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
                 const at::Tensor& to_ids, Move how, RowDropout dropout) {
  const RowMove move{.from = from.data_ptr<float>(),
                     .from_ids = data_or_null<NodeId>(from_ids),
                     .to = to.data_ptr<float>(),
                     .to_ids = data_or_null<NodeId>(to_ids),
                     .width = from.size(1),
                     .how = how,
                     .dropping = dropping(dropout)};
  const int64_t count = (from_ids.defined() ? from_ids : from).size(0) * move.width;
  in_lanes(move.width, {move.from, move.to},
           [&](auto columns) { launch(MoveRows<columns>{move}, count / columns, from.device()); });
}

}  // namespace

void move_rows(const at::Tensor& from, const at::Tensor& from_ids, const at::Tensor& to,
               const at::Tensor& to_ids, Move how, RowDropout dropout) {
  launch_move(from, from_ids, to, to_ids, how, dropout);
  if (!to.is_inference()) to.unsafeGetTensorImpl()->bump_version();
}

at::Tensor gathered(const at::Tensor& matrix, const at::Tensor& ids, RowDropout dropout) {
  at::Tensor out = matrix.new_empty({(ids.defined() ? ids : matrix).size(0), matrix.size(1)});
  launch_move(matrix, ids, out, {}, Move::kCopy, dropout);
  return out;
}

}  // namespace hindsight::device
