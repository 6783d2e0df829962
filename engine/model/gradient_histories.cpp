#include <numeric>
#include <utility>

#include <hindsight/core/timers.h>
#include <hindsight/engine/model/gradient_histories.h>
#include <hindsight/engine/ranks/saved_rows.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/pulled_gradient.h>

namespace hindsight {

GradientHistories::GradientHistories(const ClusterBatches& grouping,
                                     std::shared_ptr<const Shard> shard,
                                     std::vector<int64_t> widths, const MakeRows& make_rows)
    : layout_(std::make_shared<const GradientLayout>(grouping, std::move(shard))),
      widths_(std::move(widths)),
      arriving_(widths_.size()) {
  for (const int64_t width : widths_) rows_.push_back(make_rows(layout_, width));
}

at::Tensor GradientHistories::owed_to(int layer, const at::Tensor& own, const Batch& batch) {
  const PhaseTimer timer(Phase::kHistory);
  settle(layer);
  // The rows have the rest of the forward pass to arrive.
  const auto owed = std::make_shared<PendingRows>(rows_[layer]->collect(batch));
  // The readers' losses have scaled them already, so the term's own gradient is not applied.
  return record_backward(own.new_zeros({}), {own}, {},
                         [owed](BackwardPass& pass) { pass.set(0, owed->get().tensor()); });
}

void GradientHistories::push(const Batch& batch,
                             const std::vector<std::shared_ptr<const PulledGradient>>& owed) {
  const PhaseTimer timer(Phase::kHistory);
  for (int layer = 0; layer < std::ssize(rows_); ++layer) {
    const PulledGradient* gradient = layer < std::ssize(owed) ? owed[layer].get() : nullptr;
    if (batch.transit->route) {
      const PulledGradient none(batch.graph.num_halo(), widths_[layer], at::kCPU);
      send(layer, gradient != nullptr ? *gradient : none, batch.transit->route);
    } else if (gradient != nullptr) {
      rows_[layer]->leave(*gradient, batch);
    }
  }
}

void GradientHistories::send(int layer, const PulledGradient& gradient,
                             const std::shared_ptr<const Route>& route) {
  settle(layer);
  if (const at::Tensor sums = rows_[layer]->at_hand(); sums.defined()) {
    arriving_[layer].emplace(route, gradient, sums);
  } else {
    arriving_[layer].emplace(route, gradient.dense());
  }
}

void GradientHistories::settle() {
  for (int layer = 0; layer < std::ssize(rows_); ++layer) settle(layer);
}

void GradientHistories::settle(int layer) {
  if (std::optional<SharedSum> sum = std::exchange(arriving_[layer], std::nullopt))
    rows_[layer]->add(*sum);
}

int64_t GradientHistories::bytes() const {
  return checked_store_bytes(layout_->rows().own_rows(),
                             std::reduce(widths_.begin(), widths_.end()));
}

std::optional<int64_t> GradientHistories::block_rows() const {
  return layout_->has_blocks() ? std::optional<int64_t>(layout_->rows().rows()) : std::nullopt;
}

void GradientHistories::save(const ByteSink& out) {
  settle();
  for (size_t layer = 0; layer < rows_.size(); ++layer) {
    SavedRows{layout_->rows(), widths_[layer]}.save(
        "saving gradients", [&](auto rows) { return rows_[layer]->read(rows); }, out);
  }
}

void GradientHistories::restore(const ByteSource& in) {
  for (size_t layer = 0; layer < rows_.size(); ++layer) {
    SavedRows{layout_->rows(), widths_[layer]}.load(
        "loading gradients", in,
        [&](auto rows, const at::Tensor& values) { rows_[layer]->write(rows, values); });
  }
}

}  // namespace hindsight
