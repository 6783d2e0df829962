#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/history/backing.h>
#include <hindsight/kernels/front.h>
#include <hindsight/runtime/gpu.h>

namespace hindsight {
namespace {

void check_pulled_ids(std::span<const NodeId> ids, int64_t rows) {
  const auto stray = std::ranges::find_if(ids, [&](NodeId id) { return id < 0 || id >= rows; });
  if (stray != ids.end())
    throw InputError("History::pull: no row {} in a history of {} rows", *stray, rows);
}

}  // namespace

Rows PendingRows::get() {
  const PhaseTimer timer(Phase::kHistory);
  return arrive_();
}

History::History(int64_t rows, int64_t width) : History(ram_store(rows, width)) {}

History::History(std::shared_ptr<RowStore> store, std::shared_ptr<TransferQueue> queue)
    : backing_(queue ? queued_backing({.rows = std::move(store)}, std::move(queue))
                     : direct_backing(store)) {}

History History::pinned(int64_t rows, int64_t width, std::shared_ptr<TransferQueue> queue) {
  const auto memory = queue->device().allocate_staging(checked_store_bytes(rows, width));
  auto* floats = reinterpret_cast<float*>(memory.get());
  return History(queued_backing(
      {.rows = ram_store(rows, width, {memory, floats}), .pinned = floats}, std::move(queue)));
}

History History::on_accelerator(int64_t rows, int64_t width, std::shared_ptr<Uploader> uploader) {
  checked_store_bytes(rows, width);
  return History(accelerator_backing(rows, width, std::move(uploader)));
}

int64_t History::rows() const { return backing_->rows; }
int64_t History::width() const { return backing_->width; }

void History::push(const at::Tensor& x, std::span<const RowBlock> blocks) {
  const PhaseTimer timer(Phase::kHistory);
  const TraceRange trace("push");
  check_tensor("History::push", "x", x, {kAnySize, width()});
  if (x.device() != backing_->device) {
    throw InputError("History::push: x must be on {}, got {}", backing_->device.str(),
                     x.device().str());
  }
  for (const auto& [batch_row, store_row, count] : blocks) {
    if (std::min({batch_row, store_row, count}) < 0 || count > x.size(0) - batch_row ||
        count > rows() - store_row) {
      throw InputError("History::push: cannot copy {} rows from row {} of {} to row {} of {}",
                       count, batch_row, x.size(0), store_row, rows());
    }
  }
  backing_->push(x.detach().contiguous(), blocks);
}

void History::push(const at::Tensor& x, int64_t first_row) {
  const RowBlock all{.store_row = first_row, .count = Rows(x).size()};
  push(x, {&all, 1});
}

PendingRows History::start_pull(Rows::Ids ids) {
  const PhaseTimer timer(Phase::kHistory);
  const TraceRange trace("pull");
  check_pulled_ids(*ids, rows());
  return backing_->read(std::move(ids));
}

at::Tensor History::pull(std::span<const NodeId> ids) {
  const PhaseTimer timer(Phase::kHistory);
  check_pulled_ids(ids, rows());
  return backing_->copy(std::make_shared<std::vector<NodeId>>(ids.begin(), ids.end()))
      .get()
      .tensor();
}

}  // namespace hindsight
