#include <algorithm>
#include <numeric>

#include <ATen/ops/empty.h>
#include <ATen/ops/tensor.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/progress.h>
#include <hindsight/engine/checkpoint/tensor_bytes.h>
#include <hindsight/engine/ranks/row_exchange.h>
#include <hindsight/engine/ranks/saved_rows.h>

namespace hindsight {

std::vector<RowBlock> blocks_of(std::span<const NodeId> ids) {
  std::vector<RowBlock> blocks;
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    if (i == 0 || ids[i] != ids[i - 1] + 1) blocks.push_back({.batch_row = i, .store_row = ids[i]});
    ++blocks.back().count;
  }
  return blocks;
}

void for_each_row_range(int64_t rows, int64_t width, std::string_view task,
                        const Reporter& reporter, const std::function<void(NodeRange)>& visit) {
  const int64_t step = std::max<int64_t>((2 * kMiB) / (4 * width), 1);
  // A single piece is over before anyone could read of it.
  Progress progress(rows > step ? reporter : Reporter(), task, rows);
  for (NodeRange range; range.end < rows;) {
    range = {range.end, static_cast<NodeId>(std::min(range.end + step, rows))};
    visit(range);
    progress.advance(range.size());
  }
  progress.finish();
}

void SavedRows::save(std::string_view task, const Read& read, const ByteSink& out) const {
  for_each_row_range(shard.rows(), width, task, reporter, [&](NodeRange range) {
    out(tensor_bytes(pull_rows(shard, ids_in(shard.ranks().first() ? range : NodeRange()), read)));
  });
}

void SavedRows::load(std::string_view task, const ByteSource& in, const Write& write) const {
  for_each_row_range(shard.rows(), width, task, reporter, [&](NodeRange range) {
    const at::Tensor rows = at::empty({range.size(), width}, at::kFloat);
    in(tensor_bytes(rows));
    const std::vector<NodeId> own = shard.own_within(range);
    if (own.empty()) return;
    const bool all = std::ssize(own) == range.size();
    write(shard.places_of(own),
          all ? rows : rows.index_select(0, at::tensor(own).sub_(range.begin)));
  });
}

void skip_bytes(const ByteSource& in, int64_t bytes) {
  std::vector<std::byte> piece(std::min<int64_t>(bytes, 1 << 20));
  for (; bytes > 0; bytes -= std::ssize(piece))
    in(std::span(piece).first(std::min(bytes, std::ssize(piece))));
}

}  // namespace hindsight
