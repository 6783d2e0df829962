#include <algorithm>
#include <numeric>
#include <utility>

#include <ATen/ops/zeros.h>

#include <hindsight/engine/model/history_set.h>
#include <hindsight/engine/model/history_snapshot.h>
#include <hindsight/engine/model/layer_runner.h>
#include <hindsight/engine/ranks/saved_rows.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

HistorySnapshot::HistorySnapshot(ScalableGNN& model, const EvalSubgraphLoader& loader,
                                 const Reporter& reporter)
    : widths_(&model.history_widths()),
      histories_(LayerRunner(model).histories_for(*loader.graph())),
      loader_(&loader),
      reporter_(&reporter) {}

at::Tensor HistorySnapshot::shared_rows_on_first(int layer,
                                                 const ClusterBatches::Group& clusters) const {
  const ClusterBatches& grouping = loader_->grouping();
  const BatchNodes nodes = grouping.nodes(clusters);
  const std::vector<int64_t> rows = grouping.shared_rows(nodes);
  const auto shard = shard_of(*loader_->graph());
  if (!shard->divided()) return histories_->pull_shared(layer, nodes, rows);
  std::vector<NodeId> wanted(shard->ranks().first() ? rows.size() : 0);
  for (size_t i = 0; i < wanted.size(); ++i) wanted[i] = nodes.own[rows[i]];
  return histories_->share(layer, shard->route(wanted))->get().tensor();
}

// Layer by layer and then node by node, so that the batch size leaves no trace.
void HistorySnapshot::save(const ByteSink& out) const {
  const ClusterBatches& grouping = loader_->grouping();
  const int32_t clusters = grouping.clusters().count();
  const auto at_once = static_cast<int32_t>(grouping.clusters_per_rank());
  std::vector<std::byte> bytes;
  for (int layer = 0; layer < std::ssize(*widths_); ++layer) {
    const int64_t width = (*widths_)[layer];
    const int64_t row_size = row_bytes(histories_->type(), width);
    for (int32_t first = 0; first < clusters; first += at_once) {
      ClusterBatches::Group group(std::min(at_once, clusters - first));
      std::iota(group.begin(), group.end(), first);
      const at::Tensor shared = shared_rows_on_first(layer, group).cpu().contiguous();
      bytes.resize(shared.size(0) * row_size);
      for (int64_t i = 0; i < shared.size(0); ++i) {
        encode_row(histories_->type(),
                   std::span(shared.const_data_ptr<float>() + (i * width), width),
                   &bytes[i * row_size]);
      }
      out(bytes);
      reporter_->progress("saving histories", (int64_t{layer} * clusters) + group.back() + 1,
                          std::ssize(*widths_) * clusters);
    }
  }
  histories_->synchronize();
}

void HistorySnapshot::restore(const ByteSource& in) const {
  for (int layer = 0; layer < std::ssize(*widths_); ++layer) restore(layer, in);
  histories_->synchronize();
}

void HistorySnapshot::restore(int layer, const ByteSource& in) const {
  const ClusterBatches& grouping = loader_->grouping();
  const int64_t width = (*widths_)[layer];
  const int64_t row_size = row_bytes(histories_->type(), width);
  // Where each cluster's rows start in the file. Those of other ranks are passed over.
  std::vector<int64_t> starts{0};
  for (int32_t cluster = 0; cluster < grouping.clusters().count(); ++cluster)
    starts.push_back(starts.back() + (grouping.shared_prefix(cluster) * row_size));
  int64_t position = 0;
  int64_t done = layer * grouping.num_batches();
  std::vector<std::byte> bytes;
  for (const ClusterBatches::Group& group : grouping.groups(0)) {
    const BatchNodes nodes = grouping.nodes(group);
    const std::vector<int64_t> rows = grouping.shared_rows(nodes);
    bytes.resize(std::ssize(rows) * row_size);
    std::span<std::byte> unread(bytes);
    for (auto next = group.begin(); next != group.end();) {
      const int32_t first = *next;
      int32_t end = first;
      for (; next != group.end() && *next == end; ++next) ++end;
      skip_bytes(in, starts[first] - std::exchange(position, starts[end]));
      in(unread.first(starts[end] - starts[first]));
      unread = unread.subspan(starts[end] - starts[first]);
    }
    const at::Tensor own = at::zeros({std::ssize(nodes.own), width}, at::kFloat);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      decode_row(histories_->type(), &bytes[i * row_size],
                 std::span(own.data_ptr<float>() + (rows[i] * width), width));
    }
    if (!group.empty()) histories_->push(layer, own.to(loader_->in_order().device()), nodes);
    reporter_->progress("loading histories", ++done, std::ssize(*widths_) * grouping.num_batches());
  }
  skip_bytes(in, starts.back() - position);
}

void HistorySnapshot::restore_gradients(const ByteSource& in,
                                        std::optional<int64_t> block_rows) const {
  if (histories_->gradients() == nullptr) return;
  if (block_rows == histories_->gradients()->block_rows()) {
    histories_->gradients()->restore(in);
    return;
  }
  reporter_->notice(
      "the gradient histories start from zero, since one process and several lay them out "
      "differently for fixed batches");
  for (const int64_t width : *widths_)
    skip_bytes(in, checked_store_bytes(block_rows.value_or(loader_->graph()->num_nodes()), width));
}

}  // namespace hindsight
