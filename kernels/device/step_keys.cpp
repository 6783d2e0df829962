#include <ATen/ops/empty.h>

#include <hindsight/kernels/device/launch.h>
#include <hindsight/kernels/device/step_keys.h>

namespace hindsight::device {
namespace {

StepKeys::Recording*& current_recording() {
  thread_local StepKeys::Recording* recording = nullptr;
  return recording;
}

RandomKey* keys_in(const at::Tensor& stored) {
  static_assert(sizeof(RandomKey) == sizeof(int64_t));
  return static_cast<RandomKey*>(stored.data_ptr());
}

}  // namespace

StepKeys::StepKeys(int layers, at::Device where)
    : stored_(at::empty({layers * DeriveKeys::kPerLayer},
                        at::TensorOptions(at::kLong).device(where))) {}

void StepKeys::begin_step(RandomKey step) {
  step_ = step;
  launch(DeriveKeys{step, keys_in(stored_)}, stored_.numel(), stored_.device());
}

StepKeys::Recording::Recording(const StepKeys& keys) : keys_(&keys) { current_recording() = this; }

StepKeys::Recording::~Recording() { current_recording() = nullptr; }

const RandomKey* StepKeys::Recording::find(RandomKey key) {
  const DeriveKeys all{keys_->step_, keys_in(keys_->stored_)};
  for (int64_t i = 0; i < keys_->stored_.numel(); ++i) {
    if (all.at(i).bits() == key.bits()) return all.out + i;
  }
  complete_ = false;
  return nullptr;
}

KeySlot slot_of(RandomKey key) {
  return {key, current_recording() != nullptr ? current_recording()->find(key) : nullptr};
}

Dropping dropping(RowDropout dropout) {
  if (!dropout) return {};
  return {true, dropout_threshold(dropout.probability), dropout_scale(dropout.probability),
          slot_of(dropout.key)};
}

}  // namespace hindsight::device
