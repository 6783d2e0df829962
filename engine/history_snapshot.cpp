#include <ATen/ops/zeros.h>

#include <hindsight/engine/history_set.h>
#include <hindsight/engine/history_snapshot.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {

HistorySnapshot::HistorySnapshot(ScalableGNN& model, const EvalSubgraphLoader& loader,
                                 const Reporter& reporter)
    : widths_(&model.history_widths()),
      histories_(model.histories_for(*loader.graph())),
      loader_(&loader),
      reporter_(&reporter) {}

// Layer by layer and then node by node, so that the batch size leaves no trace.
template <typename Visit>
void HistorySnapshot::for_each_block(std::string_view task, const Visit& visit) const {
  const BatchPlan& plan = loader_->plan();
  int64_t done = 0;
  for (int layer = 0; layer < std::ssize(*widths_); ++layer) {
    const int64_t width = (*widths_)[layer];
    for (const BatchPlan::Group& group : plan.groups(0)) {
      const BatchNodes nodes = plan.nodes(group);
      visit(layer, width, row_bytes(histories_->type(), width), nodes, plan.shared_rows(nodes));
      reporter_->progress(task, ++done, std::ssize(*widths_) * plan.num_batches());
    }
  }
  histories_->synchronize();
}

void HistorySnapshot::save(const ByteSink& out) const {
  std::vector<std::byte> bytes;
  for_each_block("saving histories", [&](int layer, int64_t width, int64_t row_size,
                                         const BatchNodes& nodes,
                                         const std::vector<int64_t>& rows) {
    const at::Tensor shared = histories_->pull_shared(layer, nodes, rows).cpu().contiguous();
    bytes.resize(std::ssize(rows) * row_size);
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      encode_row(histories_->type(), std::span(shared.const_data_ptr<float>() + (i * width), width),
                 &bytes[i * row_size]);
    }
    out(bytes);
  });
}

void HistorySnapshot::save_gradients(const ByteSink& out) const {
  if (histories_->gradients() != nullptr) histories_->gradients()->save(out);
}

void HistorySnapshot::restore_gradients(const ByteSource& in) const {
  if (histories_->gradients() != nullptr) histories_->gradients()->restore(in);
}

void HistorySnapshot::restore(const ByteSource& in) const {
  std::vector<std::byte> bytes;
  for_each_block("loading histories",
                 [&](int layer, int64_t width, int64_t row_size, const BatchNodes& nodes,
                     const std::vector<int64_t>& rows) {
                   bytes.resize(std::ssize(rows) * row_size);
                   in(bytes);
                   const at::Tensor own = at::zeros({std::ssize(nodes.own), width}, at::kFloat);
                   for (int64_t i = 0; i < std::ssize(rows); ++i) {
                     decode_row(histories_->type(), &bytes[i * row_size],
                                std::span(own.data_ptr<float>() + (rows[i] * width), width));
                   }
                   histories_->push(layer, own.to(loader_->in_order().device()), nodes);
                 });
}

}  // namespace hindsight
