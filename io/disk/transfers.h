#pragma once

#include <array>
#include <memory>
#include <vector>

#include <hindsight/io/disk/faults.h>
#include <hindsight/io/disk/raw_file.h>

namespace hindsight::disk_io {

enum class Direction : uint8_t { kRead, kWrite };

/// The requests of one call on one file. Each is continued until it is whole, or its failure is
/// thrown. The destructor waits for those in flight.
class Transfers {
 public:
  /// The buffer holds at least `buffer_bytes`.
  explicit Transfers(const RawFile& file, int64_t buffer_bytes = 0);
  Transfers(const Transfers&) = delete;
  Transfers& operator=(const Transfers&) = delete;
  ~Transfers();

  const PageBuffer& buffer() const { return lane_->buffer; }
  /// Whether `start` can take a request without waiting.
  bool has_room() const { return !free_slots_.empty(); }

  /// Moves whole blocks between the file and `data`, which lies in the buffer. `pending` rises by
  /// the number of requests, and falls as each is finished.
  void start(Direction direction, std::byte* data, int64_t offset, int64_t bytes, int& pending);
  /// Waits for some progress. Something must be pending.
  void advance();
  /// Moves whole blocks between the file and the front of the buffer, and waits for them.
  void move(Direction direction, int64_t offset, int64_t bytes);

 private:
  struct Slot {
    Direction direction = Direction::kRead;
    std::byte* data = nullptr;
    int64_t offset = 0;
    int64_t bytes = 0;
    int* pending = nullptr;
    int stalls = 0;  ///< Attempts in a row that moved nothing.
    DiskFault fault;
  };

  void issue(int tag);
  void settle(IoResult result);
  void retry(int tag, int error);
  void drain();

  const RawFile& file_;
  std::unique_ptr<Lane> lane_;
  IoQueue& queue_;
  Descriptor buffered_;  ///< Opened for the first block that is moved only in part.
  std::array<Slot, IoQueue::kDepth> slots_;
  std::vector<int> free_slots_;
  std::vector<IoResult> results_;
  std::vector<IoResult> settling_;
  int in_flight_ = 0;
  int64_t unsubmitted_bytes_ = 0;
  bool back_off_ = false;
  DiskTraffic traffic_;
};

}  // namespace hindsight::disk_io
