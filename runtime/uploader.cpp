#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/runtime/uploader.h>

namespace hindsight {

void Arrival::join(Accelerator& accelerator) const {
  Stream& compute = accelerator.compute_stream();
  compute.wait(event);
  for (const DeviceMemory& block : memory) accelerator.retain(compute, block);
}

Uploader::Uploader(std::shared_ptr<Accelerator> accelerator, int64_t buffer_bytes)
    : accelerator_(std::move(accelerator)),
      buffer_bytes_(buffer_bytes),
      fills_(accelerator_->make_stream()),
      copies_(accelerator_->make_stream()) {
  for (Buffer& buffer : ring_) buffer.memory = accelerator_->allocate_staging(buffer_bytes);
}

void Uploader::take_next_buffer() {
  current_ = (current_ + 1) % kBuffers;
  used_ = 0;
  fills_->wait(ring_.at(current_).copied);
}

DeviceMemory Uploader::send(int64_t items, int64_t item_bytes, const Fill& fill, Arrival& arrival) {
  if (item_bytes > buffer_bytes_) {
    throw InputError("a row of {} bytes is too wide to upload; the most is {}", item_bytes,
                     buffer_bytes_);
  }
  constexpr int64_t kAlignment = 64;
  DeviceMemory memory = accelerator_->allocate(*copies_, items * item_bytes);
  if (items * item_bytes == 0) return memory;
  for (int64_t begin = 0, end = 0; begin < items; begin = end) {
    if (used_ + item_bytes > buffer_bytes_) take_next_buffer();
    end = std::min(begin + ((buffer_bytes_ - used_) / item_bytes), items);
    const int64_t bytes = (end - begin) * item_bytes;
    Buffer& buffer = ring_.at(current_);
    std::byte* staged = buffer.memory.get() + used_;
    used_ += (bytes + kAlignment - 1) / kAlignment * kAlignment;

    fills_->run([fill, begin, end, staged] { fill(begin, end, staged); });
    copies_->wait(fills_->record());
    copies_->copy(memory.get() + (begin * item_bytes), staged, bytes);
    arrival.event = buffer.copied = copies_->record();
  }
  accelerator_->retain(*copies_, memory);
  arrival.memory.push_back(memory);
  return memory;
}

}  // namespace hindsight
