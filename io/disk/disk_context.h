#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include <hindsight/core/memory.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/io/disk/io_queue.h>
#include <hindsight/io/disk/pread_pool.h>

namespace hindsight::disk_io {

/// What one read or write has to itself while it runs.
struct Lane {
  PageBuffer buffer;
  std::unique_ptr<IoQueue> ring;
  std::unique_ptr<IoQueue> threads;
};

/// What the files of one Disk share. Thread-safe.
class DiskContext {
 public:
  static constexpr int64_t kLaneBytes = int64_t{4} << 20;
  static_assert(kLaneBytes <= Disk::kBytesPerCall);

  DiskContext(DiskOptions options, Reporter reporter);

  IoMethod method() const { return method_; }
  const std::filesystem::path& scratch_folder() const { return options_.scratch; }

  /// A lane whose buffer holds at least `bytes`, and at least kLaneBytes.
  std::unique_ptr<Lane> borrow_lane(int64_t bytes);
  void return_lane(std::unique_ptr<Lane> lane);
  /// io_uring serves only direct files: it could not drop what the others leave in the page cache.
  IoQueue& queue_of(Lane& lane, bool direct);

  DiskFault fault(DiskCall::Kind kind, const std::filesystem::path& file, int64_t offset = 0,
                  int64_t bytes = 0) const {
    return options_.faults ? (*options_.faults)({kind, file, offset, bytes}) : DiskFault{};
  }

  /// Each of these gives a notice the first time that it is called.
  void note_buffered(const std::filesystem::path& path);
  void note_scratch_in_ram();

  void add_traffic(const DiskTraffic& traffic);
  DiskTraffic traffic() const;

 private:
  std::unique_ptr<IoQueue> start_ring() const;

  DiskOptions options_;
  Reporter reporter_;
  IoMethod method_ = IoMethod::kPread;
  std::atomic_flag noted_buffered_;
  std::atomic_flag noted_scratch_in_ram_;
  PreadPool pool_;
  mutable std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
  DiskTraffic traffic_;
};

}  // namespace hindsight::disk_io
