#include <algorithm>
#include <utility>

#include <fmt/ranges.h>
#include <torch/optim/adam.h>
#include <torch/optim/sgd.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/checkpoint/tensor_bytes.h>
#include <hindsight/engine/learn/optimizer.h>
#include <hindsight/engine/learn/training_state.h>

namespace hindsight {
namespace {

using torch::optim::AdamParamState;
using torch::optim::SGDParamState;

std::optional<double> chosen(const std::optional<Scores>& scores, Metric metric) {
  return scores ? scores->get(metric) : std::nullopt;
}

// Parameters and buffers, sharing their memory.
std::map<std::string, torch::Tensor> state_of(const torch::nn::Module& model) {
  std::map<std::string, torch::Tensor> state;
  for (const auto& tensors : {model.named_parameters(), model.named_buffers()}) {
    for (const auto& tensor : tensors) state[tensor.key()] = tensor.value().detach();
  }
  return state;
}

SavedTensor to_array(const torch::Tensor& tensor) {
  return {c10::toString(tensor.scalar_type()), tensor.sizes().vec(),
          static_cast<int64_t>(tensor.nbytes()),
          [tensor](const ByteSink& out) { out(tensor_bytes(tensor.cpu().contiguous())); }};
}

// A tensor like `like`, on its device.
torch::Tensor from_array(const Checkpoint& checkpoint, const std::string& name,
                         const torch::Tensor& like) {
  const auto found = checkpoint.arrays.find(name);
  if (found == checkpoint.arrays.end()) {
    throw InputError("the checkpoint has no '{}', so it is of another model or optimiser{}", name,
                     name.ends_with("running_mean")
                         ? "; if it is a gin of release 0.1, set batch-statistics"
                         : "");
  }
  const SavedTensor& array = found->second;
  const torch::Tensor plain = at::empty(like.sizes(), like.scalar_type());
  if (array.shape != like.sizes() || array.dtype != c10::toString(like.scalar_type()) ||
      std::cmp_not_equal(array.bytes, plain.nbytes())) {
    throw InputError("the checkpoint's '{}' is {} of shape {}, but the model's is {} of shape {}",
                     name, array.dtype, array.shape, c10::toString(like.scalar_type()),
                     like.sizes().vec());
  }
  std::byte* next = tensor_bytes(plain).data();
  array.stream([&](std::span<const std::byte> some) { next = std::ranges::copy(some, next).out; });
  return at::empty_like(like).copy_(plain);
}

bool has_group(const Checkpoint& checkpoint, const std::string& prefix) {
  const auto first = checkpoint.arrays.lower_bound(prefix);
  return first != checkpoint.arrays.end() && first->first.starts_with(prefix);
}

void load_weights(const torch::nn::Module& model, const Checkpoint& checkpoint,
                  const std::string& group) {
  const auto state = state_of(model);
  for (const auto& [name, array] : checkpoint.arrays) {
    if (!name.starts_with(group) || state.contains(name.substr(group.size()))) continue;
    throw InputError("the checkpoint has '{}', so it is of another model", name);
  }
  for (const auto& [name, tensor] : state)
    tensor.copy_(from_array(checkpoint, group + name, tensor));
}

std::unique_ptr<torch::optim::OptimizerParamState> optimizer_state_from(
    const Checkpoint& checkpoint, const std::string& prefix, const torch::Tensor& weight,
    Optimizer kind) {
  if (kind == Optimizer::kSgd) {
    auto state = std::make_unique<SGDParamState>();
    state->momentum_buffer(from_array(checkpoint, prefix + "momentum", weight));
    return state;
  }
  auto state = std::make_unique<AdamParamState>();
  state->step(from_array(checkpoint, prefix + "step", at::zeros({}, at::kLong)).item<int64_t>());
  state->exp_avg(from_array(checkpoint, prefix + "mean", weight));
  state->exp_avg_sq(from_array(checkpoint, prefix + "mean_square", weight));
  return state;
}

}  // namespace

TrainingState::TrainingState(torch::nn::Module& model,
                             const std::shared_ptr<LearnedVectors>& embedding, const Task& task,
                             const TrainOptions& options)
    : model_(&model),
      task_(&task),
      options_(&options),
      optimizer_(make_optimizer(model, options)),
      embedding_(embedding ? std::make_unique<EmbeddingState>(embedding, options) : nullptr),
      average_(options.average_weights.value_or(false) ? std::make_unique<WeightAverage>(model)
                                                       : nullptr),
      schedule_(options) {}

EpochReport TrainingState::begin_epoch() {
  for (auto& group : optimizer_->param_groups()) group.options().set_lr(schedule_.lr());
  if (average_) average_->begin_epoch();
  if (embedding_) embedding_->begin_epoch(schedule_.lr());
  return {.epoch = epochs_done() + 1, .lr = schedule_.lr()};
}

// The model's state with the averaged parameters, sharing their memory; empty without an average.
std::map<std::string, torch::Tensor> TrainingState::means() const {
  if (!average_) return {};
  auto state = state_of(*model_);
  auto mean = average_->means().begin();
  for (const std::string& name : model_->named_parameters().keys()) state[name] = *mean++;
  return state;
}

// Returns whether the epoch is the best so far.
bool TrainingState::record(EpochReport report) {
  const std::optional<Scores>& val = report.scores.val;
  const std::optional<Merit> merit = val ? task_->merit(*val, options_->metric) : std::nullopt;
  const bool best =
      merit && (schedule_.observe(report.epoch, merit->value) ||
                (merit->value == best_merit_.value && merit->tie_break > best_merit_.tie_break));
  if (best) {
    result_.best_epoch = report.epoch;
    best_merit_ = *merit;
  }
  result_.epochs.push_back(std::move(report));
  return best;
}

void TrainingState::end_epoch(EpochReport report) {
  if (!record(std::move(report))) return;
  for (const auto& [name, tensor] : average_ ? means() : state_of(*model_))
    best_[name] = tensor.clone();
  if (embedding_) embedding_->keep_as_best();
}

TrainResult TrainingState::finish() {
  const auto state = state_of(*model_);
  for (const auto& [name, tensor] : best_.empty() ? means() : best_) state.at(name).copy_(tensor);
  if (embedding_) embedding_->finish();
  TrainResult result = result_;
  if (result.best_epoch == 0) result.best_epoch = epochs_done();
  result.best_val = chosen(result.best().scores.val, options_->metric);
  result.test = chosen(result.best().scores.test, options_->metric);
  std::vector<double> seconds;
  std::ranges::transform(result.epochs, std::back_inserter(seconds), &EpochReport::train_seconds);
  std::ranges::sort(seconds);
  result.epoch_seconds = (seconds[(seconds.size() - 1) / 2] + seconds[seconds.size() / 2]) / 2;
  return result;
}

Checkpoint TrainingState::checkpoint(TrainedGraph graph) const {
  Checkpoint checkpoint{.graph = std::move(graph), .epochs = result_.epochs};
  if (embedding_) checkpoint.embedding = embedding_->describe();
  auto& arrays = checkpoint.arrays;
  for (const auto& [name, tensor] : state_of(*model_)) arrays["weights/" + name] = to_array(tensor);
  for (const auto& [name, tensor] : means()) arrays["mean/" + name] = to_array(tensor);
  for (const auto& [name, tensor] : best_) arrays["best/" + name] = to_array(tensor);
  for (const auto& weight : model_->named_parameters()) {
    const auto found = optimizer_->state().find(weight.value().unsafeGetTensorImpl());
    if (found == optimizer_->state().end()) continue;
    const std::string prefix = "optimizer/" + weight.key() + "/";
    if (const auto* adam = dynamic_cast<const AdamParamState*>(found->second.get())) {
      arrays[prefix + "step"] = to_array(at::scalar_tensor(adam->step(), at::kLong));
      arrays[prefix + "mean"] = to_array(adam->exp_avg());
      arrays[prefix + "mean_square"] = to_array(adam->exp_avg_sq());
    } else {
      arrays[prefix + "momentum"] =
          to_array(dynamic_cast<const SGDParamState&>(*found->second).momentum_buffer());
    }
  }
  return checkpoint;
}

void TrainingState::restore(const OpenCheckpoint& found) {
  const Checkpoint& checkpoint = found.contents;
  load_weights(*model_, checkpoint, "weights/");
  for (const auto& [name, tensor] : means())
    tensor.copy_(from_array(checkpoint, "mean/" + name, tensor));
  if (has_group(checkpoint, "best/")) {
    for (const auto& [name, tensor] : state_of(*model_)) {
      best_[name] = from_array(checkpoint, "best/" + name, tensor);
    }
  }
  for (const auto& weight : model_->named_parameters()) {
    const std::string prefix = "optimizer/" + weight.key() + "/";
    if (!has_group(checkpoint, prefix)) continue;
    optimizer_->state()[weight.value().unsafeGetTensorImpl()] =
        optimizer_state_from(checkpoint, prefix, weight.value(), options_->optimizer);
  }
  if (embedding_) embedding_->restore(found);
  // The schedule is a function of the scores so far.
  for (const EpochReport& report : checkpoint.epochs) record(report);
}

void load_best_weights(torch::nn::Module& model, const Checkpoint& checkpoint) {
  const char* last = has_group(checkpoint, "mean/") ? "mean/" : "weights/";
  load_weights(model, checkpoint, has_group(checkpoint, "best/") ? "best/" : last);
}

}  // namespace hindsight
