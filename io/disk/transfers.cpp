#include <algorithm>
#include <cerrno>
#include <chrono>
#include <numeric>
#include <thread>
#include <tuple>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/io/disk/transfers.h>

namespace hindsight::disk_io {
namespace {

// Long requests start at once; short ones share a system call.
constexpr int64_t kSubmitBytes = int64_t{256} << 10;
constexpr int kStallsBeforeBackOff = 8;
constexpr int kMostStalls = 200;

}  // namespace

Transfers::Transfers(const RawFile& file, int64_t buffer_bytes)
    : file_(file),
      lane_(file.context().borrow_lane(buffer_bytes)),
      queue_(file.context().queue_of(*lane_, file.direct())),
      free_slots_(IoQueue::kDepth) {
  std::iota(free_slots_.begin(), free_slots_.end(), 0);
  results_.reserve(IoQueue::kDepth);
  settling_.reserve(IoQueue::kDepth);
}

Transfers::~Transfers() {
  try {
    drain();
    file_.context().add_traffic(traffic_);
    file_.context().return_lane(std::move(lane_));
  } catch (...) {
    // The queue itself is broken, and may yet write to the buffer, so the buffer is leaked.
    std::ignore = lane_.release();
  }
}

void Transfers::drain() {
  while (in_flight_ > 0) {
    results_.clear();
    queue_.collect(in_flight_, results_);
    in_flight_ -= static_cast<int>(results_.size());
  }
}

void Transfers::start(Direction direction, std::byte* data, int64_t offset, int64_t bytes,
                      int& pending) {
  for (int64_t done = 0; done < bytes; done += kRequestBytes) {
    while (!has_room()) advance();
    const int tag = free_slots_.back();
    free_slots_.pop_back();
    slots_[tag] = {.direction = direction,
                   .data = data + done,
                   .offset = offset + done,
                   .bytes = std::min(kRequestBytes, bytes - done),
                   .pending = &pending};
    ++pending;
    issue(tag);
  }
}

void Transfers::move(Direction direction, int64_t offset, int64_t bytes) {
  int pending = 0;
  start(direction, buffer().data(), offset, bytes, pending);
  while (std::ssize(free_slots_) < IoQueue::kDepth) advance();
}

void Transfers::issue(int tag) {
  Slot& slot = slots_[tag];
  IoRequest request{.tag = tag,
                    .write = slot.direction == Direction::kWrite,
                    .buffered = !file_.direct(),
                    .descriptor = file_.descriptor(),
                    .data = slot.data,
                    .offset = slot.offset,
                    .bytes = slot.bytes};
  // O_DIRECT cannot resume inside a block, so the rest of that block goes through the page cache.
  if (file_.direct() && slot.offset % kBlock != 0) {
    if (!buffered_.is_open()) buffered_ = file_.reopen_buffered();
    request.buffered = true;
    request.descriptor = buffered_.number();
    request.bytes = padded(slot.offset) - slot.offset;
  }
  ++traffic_.requests;
  slot.fault = file_.fault(request.write ? DiskCall::Kind::kWrite : DiskCall::Kind::kRead,
                           request.offset, request.bytes);
  if (slot.fault.error != 0) {
    results_.push_back({tag, -slot.fault.error});
    return;
  }
  if (const int64_t most = slot.fault.most_bytes; most < request.bytes) {
    request.bytes = request.buffered ? most : padded(most);
  }
  queue_.push(request);
  ++in_flight_;
  unsubmitted_bytes_ += request.bytes;
  if (unsubmitted_bytes_ >= kSubmitBytes) {
    queue_.submit();
    unsubmitted_bytes_ = 0;
  }
}

void Transfers::advance() {
  if (std::exchange(back_off_, false)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (results_.empty()) {
    // Waking for a quarter of the queue saves system calls, and leaves the disk enough to do.
    queue_.collect(std::max(1, in_flight_ / 4), results_);
    in_flight_ -= static_cast<int>(results_.size());
    unsubmitted_bytes_ = 0;
  }
  settling_.clear();
  settling_.swap(results_);
  for (const IoResult& result : settling_) settle(result);
}

void Transfers::settle(IoResult result) {
  Slot& slot = slots_[result.tag];
  const bool reading = slot.direction == Direction::kRead;
  const int64_t moved = std::min(result.moved, slot.fault.most_bytes);
  if (moved == 0 && reading) {
    file_.fail_damaged(fmt::format("is truncated: it has no byte {}", slot.offset));
  }
  if (moved <= 0) {
    retry(result.tag, moved == 0 ? EAGAIN : static_cast<int>(-moved));
    return;
  }
  if (reading && slot.fault.flipped_bit >= 0) {
    slot.data[slot.fault.flipped_bit / 8 % moved] ^= std::byte{1} << (slot.fault.flipped_bit % 8);
  }
  (reading ? traffic_.read_bytes : traffic_.written_bytes) += moved;
  slot.data += moved;
  slot.offset += moved;
  slot.bytes -= moved;
  slot.stalls = 0;
  if (slot.bytes > 0) {
    issue(result.tag);
  } else {
    --*slot.pending;
    free_slots_.push_back(result.tag);
  }
}

void Transfers::retry(int tag, int error) {
  Slot& slot = slots_[tag];
  if ((error != EINTR && error != EAGAIN) || ++slot.stalls == kMostStalls) {
    file_.fail(slot.direction == Direction::kRead ? "read" : "write", error);
  }
  if (slot.stalls > kStallsBeforeBackOff) back_off_ = true;
  issue(tag);
}

}  // namespace hindsight::disk_io
