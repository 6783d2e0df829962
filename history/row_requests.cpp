#include <algorithm>
#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/history/row_requests.h>

namespace hindsight {

void require_rows(std::span<const NodeId> ids, int64_t rows) {
  for (const NodeId id : ids) {
    if (id < 0 || id >= rows) throw InputError("a store of {} rows has no row {}", rows, id);
  }
}

std::vector<RowBlock> rising_blocks(std::span<const RowBlock> blocks, int64_t rows) {
  std::vector<RowBlock> rising;
  std::ranges::copy_if(blocks, std::back_inserter(rising),
                       [](const RowBlock& block) { return block.count != 0; });
  std::ranges::sort(rising, {}, &RowBlock::store_row);
  int64_t written = 0;
  for (const RowBlock& block : rising) {
    if (block.store_row < 0 || block.count < 0 || block.count > rows - block.store_row) {
      throw InputError("a store of {} rows cannot take {} from row {}", rows, block.count,
                       block.store_row);
    }
    if (block.store_row < written) {
      throw InputError("the blocks of one write must not overlap, but two have row {}",
                       block.store_row);
    }
    written = block.store_row + block.count;
  }
  return rising;
}

RisingGather::RisingGather(const RowStore& store, std::span<const NodeId> ids, float* out)
    : ids_(ids), out_(out), width_(store.width()) {
  require_rows(ids, store.rows());
  if (rises_strictly(ids)) return;
  order_.resize(ids.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](int64_t place) { return ids[place]; });
  for (const int64_t place : order_) {
    if (!distinct_.empty() && distinct_.back() == ids[place]) continue;
    distinct_.push_back(ids[place]);
    first_place_.push_back(place);
  }
}

void RisingGather::copy_repeats() const {
  for (int64_t i = 1; i < std::ssize(order_); ++i) {
    if (ids_[order_[i]] != ids_[order_[i - 1]]) continue;
    std::ranges::copy(out_row(order_[i - 1]), out_row(order_[i]).begin());
  }
}

}  // namespace hindsight
