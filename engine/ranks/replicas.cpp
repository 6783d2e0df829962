#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/checkpoint/tensor_bytes.h>
#include <hindsight/engine/ranks/agreement.h>
#include <hindsight/engine/ranks/replicas.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

// Floats: enough to be worth a message, and few enough that a small model has several buckets.
constexpr int64_t kLeastBucket = 1 << 16;

}  // namespace

void copy_from_first_rank(const torch::nn::Module& model, const Ranks& ranks) {
  if (!ranks.several()) return;
  std::vector<torch::Tensor> tensors;
  std::vector<std::string> shapes;
  for (const auto& named : {model.named_parameters(), model.named_buffers()}) {
    for (const auto& entry : named) {
      if (!entry.value().defined()) continue;
      tensors.push_back(entry.value().detach());
      shapes.push_back(fmt::format("{} {}", entry.key(), entry.value().sizes().vec()));
    }
  }
  require_same(ranks, "models", fmt::to_string(fmt::join(shapes, ", ")));
  for (const torch::Tensor& tensor : tensors) {
    const torch::Tensor plain = tensor.cpu().contiguous();
    ranks.together().broadcast(tensor_bytes(plain));
    tensor.copy_(plain);
  }
}

Replicas::Replicas(const torch::nn::Module& model, Ranks ranks) : ranks_(std::move(ranks)) {
  if (!ranks_.several()) return;
  int64_t size = 0;
  int64_t bucket_start = 0;
  buckets_.emplace_back();
  // The last layer's gradients come first.
  const std::vector<torch::Tensor> parameters = model.parameters();
  for (const torch::Tensor& weight : parameters | std::views::reverse) {
    const auto is_it = [&](const Weight& known) { return known.tensor.is_same(weight); };
    if (!weight.requires_grad() || std::ranges::any_of(weights_, is_it)) continue;
    const unsigned hook = weight.register_hook(
        [this, index = weights_.size()](const torch::Tensor& gradient) { take(index, gradient); });
    weights_.push_back({weight, size, buckets_.size() - 1, hook});
    buckets_.back().end = size += weight.numel();
    ++buckets_.back().weights;
    if (size - bucket_start < kLeastBucket) continue;
    bucket_start = size;
    buckets_.emplace_back();
  }
  for (const torch::Tensor& buffer : model.buffers()) {
    if (!buffer.defined()) continue;
    buffers_.push_back({buffer.variable_data(), size, buffer.detach().clone()});
    size += buffer.numel();
  }
  flat_ = at::zeros({size + std::ssize(weights_)}, at::kFloat);
  used_ = {flat_.data_ptr<float>() + size, weights_.size()};
  buckets_.back().end = flat_.numel();
}

Replicas::~Replicas() {
  for (const Weight& weight : weights_) weight.tensor.remove_hook(weight.hook);
}

void Replicas::begin_step(int64_t labelled, const std::function<double()>& weight) {
  *all_ = own_ = {static_cast<double>(labelled), ranks_.several() ? weight() : 1};
  counting_ = ranks_.together().start_sum(std::span<double>(*all_), all_);
}

int64_t Replicas::all_labeled() {
  counting_->wait();
  return static_cast<int64_t>(all_->at(kCount));
}

double Replicas::share(Measure measure) {
  counting_->wait();
  return all_->at(measure) > 0 ? own_.at(measure) / all_->at(measure) : 1.0 / ranks_.size();
}

torch::Tensor Replicas::part(int64_t first, const torch::Tensor& like) const {
  const torch::Tensor values = flat_.narrow(0, first, like.numel());
  return like.is_non_overlapping_and_dense() ? values.as_strided(like.sizes(), like.strides())
                                             : values.view(like.sizes());
}

// Buckets leave in order, since a rank that skips a weight must still send what the others do.
void Replicas::take(size_t index, const torch::Tensor& gradient) {
  if (!listening_ || !gradient.defined()) return;
  const Weight& weight = weights_[index];
  if (used_[index] != 0) {
    throw InputError("across ranks, a step's backward pass may reach each parameter only once");
  }
  part(weight.first, weight.tensor).copy_(gradient.is_sparse() ? gradient.to_dense() : gradient);
  used_[index] = 1;
  --buckets_[weight.bucket].missing;
  while (sent_.size() + 1 < buckets_.size() && buckets_[sent_.size()].missing == 0)
    send_next_bucket();
}

void Replicas::send_next_bucket() {
  const int64_t first = sent_.empty() ? 0 : buckets_[sent_.size() - 1].end;
  const std::span values(flat_.data_ptr<float>() + first, buckets_[sent_.size()].end - first);
  sent_.push_back(ranks_.together().start_sum(values, std::make_shared<torch::Tensor>(flat_)));
}

// The loss is weighed, rather than the sum, since learned vectors and gradient histories need that
// too.
void Replicas::backward(const torch::Tensor& loss,
                        const std::function<void(const torch::Tensor&)>& differentiate) {
  if (!ranks_.several()) {
    differentiate(loss);
    return;
  }
  std::ranges::fill(used_, 0);
  for (Bucket& bucket : buckets_) bucket.missing = bucket.weights;
  add_buffer_changes();
  listening_ = true;
  if (loss.defined()) differentiate(loss.mul(loss_share()));
  listening_ = false;
  for (size_t i = 0; i < weights_.size(); ++i) {
    if (used_[i] == 0) part(weights_[i].first, weights_[i].tensor).zero_();
  }
  while (sent_.size() < buckets_.size()) send_next_bucket();
  for (const auto& bucket : sent_) bucket->wait();
  sent_.clear();
  apply_sums();
}

// Changes, so that a constant stays exactly what it is, even if it is infinite.
void Replicas::add_buffer_changes() {
  for (const auto& [now, first, agreed] : buffers_) {
    const torch::Tensor change =
        now.to(at::kDouble).sub(agreed.to(at::kDouble)).mul_(share(kCount));
    part(first, now).copy_(change.masked_fill_(now.eq(agreed), 0));
  }
}

void Replicas::apply_sums() {
  for (size_t i = 0; i < weights_.size(); ++i) {
    const torch::Tensor& weight = weights_[i].tensor;
    // Not as a view, which zero_grad would refuse to detach.
    if (used_[i] > 0)
      weight.mutable_grad() = part(weights_[i].first, weight).to(weight.options()).variable_data();
  }
  for (const auto& [now, first, agreed] : buffers_) {
    const torch::Tensor change = part(first, now).to(now.device());
    agreed.copy_(now.is_floating_point() ? agreed.add(change)
                                         : agreed.add(change.round().to(at::kLong)));
  }
  restore_buffers();
}

void Replicas::restore_buffers() const {
  for (const Buffer& buffer : buffers_) buffer.tensor.copy_(buffer.agreed);
}

}  // namespace hindsight
