#include <algorithm>

#include <hindsight/core/error.h>
#include <hindsight/history/transfer_queue.h>

namespace hindsight {
namespace {

int64_t bytes_of(int64_t rows, int64_t width) {
  return rows * width * static_cast<int64_t>(sizeof(float));
}

float* floats_of(const std::shared_ptr<std::byte>& memory) {
  return reinterpret_cast<float*>(memory.get());
}

// Copies `blocks` of `batch` one after another to `buffer`, a contiguous range at a time.
void pack(Stream& stream, std::span<const RowBlock> blocks, const float* batch, int64_t width,
          float* buffer) {
  for (size_t next = 0; next < blocks.size();) {
    const int64_t first = blocks[next].batch_row;
    int64_t count = 0;
    while (next < blocks.size() && blocks[next].batch_row == first + count)
      count += blocks[next++].count;
    stream.copy(buffer, batch + (first * width), bytes_of(count, width));
    buffer += count * width;
  }
}

}  // namespace

TransferQueue::TransferQueue(std::shared_ptr<Device> device, int64_t pool_size,
                             int64_t buffer_bytes)
    : device_(std::move(device)),
      pool_(*device_, pool_size, buffer_bytes),
      pulls_(device_->make_stream()),
      pushes_(device_->make_stream()) {}

BufferPool::Slot& TransferQueue::take_slot(BufferPool::Use use, int64_t rows, int64_t width) {
  if (bytes_of(rows, width) > pool_.bytes_each()) {
    throw InputError(
        "a transfer of {} rows does not fit the buffers, which hold {}; set buffer-size to at "
        "least {}",
        rows, pool_.bytes_each() / bytes_of(1, width), rows);
  }
  return pool_.take(use);
}

// One copy within the device, so that the computation never waits for the bus.
TransferQueue::Taken TransferQueue::take_on_device(std::span<const RowBlock> blocks,
                                                   const float* batch, int64_t width) {
  int64_t first = INT64_MAX;
  int64_t last = 0;
  for (const RowBlock& block : blocks) {
    first = std::min(first, block.batch_row);
    last = std::max(last, block.batch_row + block.count);
  }
  first = std::min(first, last);
  Stream& compute = device_->compute_stream();
  Taken taken{device_->accelerator()->allocate(compute, bytes_of(last - first, width)),
              {blocks.begin(), blocks.end()}};
  for (RowBlock& block : taken.blocks) block.batch_row -= first;
  compute.copy(taken.copy.get(), batch + (first * width), bytes_of(last - first, width));
  pushes_->wait(compute.record());
  return taken;
}

void TransferQueue::push_pinned(QueuedStore& store, const Taken& taken) {
  const int64_t width = store.rows->width();
  pushes_->wait(store.last_pull);
  for (const auto& [batch_row, store_row, count] : taken.blocks) {
    pushes_->copy(store.pinned + (store_row * width), floats_of(taken.copy) + (batch_row * width),
                  bytes_of(count, width));
  }
  device_->accelerator()->retain(*pushes_, taken.copy);
  pushes_->run([alive = store.rows] {});
  store.last_push = pushes_->record();
}

void TransferQueue::push(QueuedStore& store, std::span<const RowBlock> blocks, const float* batch) {
  const int64_t width = store.rows->width();
  if (store.pinned != nullptr && device_->accelerator() != nullptr) {
    push_pinned(store, take_on_device(blocks, batch, width));
    return;
  }
  std::vector<RowBlock> staged;
  int64_t rows = 0;
  for (const RowBlock& block : blocks) {
    staged.push_back({.batch_row = rows, .store_row = block.store_row, .count = block.count});
    rows += block.count;
  }
  BufferPool::Slot& slot = take_slot(BufferPool::Use::kPush, rows, width);
  float* buffer = floats_of(slot.memory);

  if (device_->accelerator() != nullptr) {
    const Taken taken = take_on_device(blocks, batch, width);
    pushes_->wait(slot.free);
    pack(*pushes_, taken.blocks, floats_of(taken.copy), width, buffer);
    device_->accelerator()->retain(*pushes_, taken.copy);
  } else {
    Stream& compute = device_->compute_stream();
    compute.wait(slot.free);
    pack(compute, blocks, batch, width, buffer);
    pushes_->wait(compute.record());
  }
  pushes_->wait(store.last_pull);
  pushes_->run(
      [to = store.rows, staged = std::move(staged), buffer] { to->write(staged, buffer); });
  store.last_push = slot.free = pushes_->record();
}

// The accelerator reads the rows where they lie, so that only their ids pass through the pool.
EventPtr TransferQueue::pull_pinned(QueuedStore& store,
                                    std::shared_ptr<const std::vector<NodeId>> ids, float* out) {
  Accelerator& accelerator = *device_->accelerator();
  const int64_t rows = std::ssize(*ids);
  const int64_t id_bytes = rows * int64_t{sizeof(NodeId)};
  BufferPool::Slot& slot = take_slot(BufferPool::Use::kPull, rows, store.rows->width());
  auto* staged = reinterpret_cast<NodeId*>(slot.memory.get());
  const DeviceMemory sent = accelerator.allocate(*pulls_, id_bytes);

  pulls_->wait(slot.free);
  pulls_->run([ids = std::move(ids), staged] { std::ranges::copy(*ids, staged); });
  pulls_->copy(sent.get(), staged, id_bytes);
  pulls_->wait(store.last_push);
  accelerator.gather(*pulls_, {out, store.pinned, reinterpret_cast<const NodeId*>(sent.get()), rows,
                               store.rows->width()});
  accelerator.retain(*pulls_, sent);
  store.last_pull = slot.free = pulls_->record();
  pulls_->run([alive = store.rows] {});
  return slot.free;
}

Arrival TransferQueue::pull(QueuedStore& store, std::shared_ptr<const std::vector<NodeId>> ids) {
  const DeviceMemory out =
      device_->accelerator()->allocate(*pulls_, bytes_of(std::ssize(*ids), store.rows->width()));
  const bool in_place =
      store.pinned != nullptr && device_->accelerator()->can_gather_from(store.pinned);
  const EventPtr arrived = in_place ? pull_pinned(store, std::move(ids), floats_of(out))
                                    : pull(store, std::move(ids), floats_of(out));
  device_->accelerator()->retain(*pulls_, out);
  return {arrived, {out}};
}

EventPtr TransferQueue::pull(QueuedStore& store, std::shared_ptr<const std::vector<NodeId>> ids,
                             float* out) {
  const int64_t rows = std::ssize(*ids);
  BufferPool::Slot& slot = take_slot(BufferPool::Use::kPull, rows, store.rows->width());
  // The CPU computes on any host memory, so its rows need no stop in the buffer.
  float* buffer = device_->accelerator() != nullptr ? floats_of(slot.memory) : out;

  pulls_->wait(slot.free);
  pulls_->wait(store.last_push);
  pulls_->run([from = store.rows, ids = std::move(ids), buffer] { from->gather(*ids, buffer); });
  if (buffer != out) pulls_->copy(out, buffer, bytes_of(rows, store.rows->width()));
  store.last_pull = slot.free = pulls_->record();
  return slot.free;
}

void TransferQueue::synchronize() {
  pulls_->synchronize();
  pushes_->synchronize();
}

}  // namespace hindsight
