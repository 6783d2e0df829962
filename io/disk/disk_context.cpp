#include <algorithm>
#include <system_error>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/disk_context.h>
#include <hindsight/io/disk/faults.h>

namespace hindsight::disk_io {

DiskContext::DiskContext(DiskOptions options, Reporter reporter)
    : options_(std::move(options)), reporter_(std::move(reporter)) {
  if (options_.scratch.empty()) options_.scratch = cache_folder();
  if (options_.scratch.empty()) options_.scratch = "/var/tmp";  // Unlike /tmp, it is rarely RAM.
  if (options_.method == IoMethod::kPread) return;
  try {
    idle_lanes_.push_back(std::make_unique<Lane>(Lane{.ring = start_ring()}));
    method_ = IoMethod::kUring;
  } catch (const std::system_error& refusal) {
    const std::string cause = refusal.code().message();
    if (options_.method == IoMethod::kUring) {
      throw InputError("io_uring is refused here ({}); set io to auto or pread", cause);
    }
    reporter_.notice(fmt::format(
        "io_uring is refused here ({}), so a pool of threads uses pread and pwrite", cause));
  }
}

std::unique_ptr<IoQueue> DiskContext::start_ring() const {
  const int error = fault(DiskCall::Kind::kStartRing, {}).error;
  if (error != 0) throw std::system_error(error, std::generic_category());
  return make_uring_queue();
}

std::unique_ptr<Lane> DiskContext::borrow_lane(int64_t bytes) {
  std::unique_ptr<Lane> lane;
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_lanes_.empty()) {
      lane = std::move(idle_lanes_.back());
      idle_lanes_.pop_back();
    }
  }
  if (!lane) lane = std::make_unique<Lane>();
  bytes = std::max(bytes, kLaneBytes);
  if (lane->buffer.size() < bytes) lane->buffer = PageBuffer(bytes);
  return lane;
}

void DiskContext::return_lane(std::unique_ptr<Lane> lane) {
  if (lane->buffer.size() > kLaneBytes) lane->buffer = {};
  const std::scoped_lock lock(mutex_);
  idle_lanes_.push_back(std::move(lane));
}

IoQueue& DiskContext::queue_of(Lane& lane, bool direct) {
  if (direct && method_ == IoMethod::kUring) {
    try {
      if (!lane.ring) lane.ring = start_ring();
      return *lane.ring;
    } catch (const std::system_error& refusal) {
      // Older kernels count rings against a small limit on locked memory.
      if (options_.method == IoMethod::kUring) {
        throw Error("a further io_uring is refused ({}); set io to auto or pread",
                    refusal.code().message());
      }
    }
  }
  if (!lane.threads) lane.threads = pool_.make_queue();
  return *lane.threads;
}

void DiskContext::note_buffered(const std::filesystem::path& path) {
  if (noted_buffered_.test_and_set()) return;
  reporter_.notice(
      fmt::format("the file system of {} refuses O_DIRECT, so a pool of threads uses pread and "
                  "pwrite through the page cache",
                  path.string()));
}

void DiskContext::note_scratch_in_ram() {
  if (noted_scratch_in_ram_.test_and_set()) return;
  reporter_.notice(
      fmt::format("the scratch folder {} is in RAM (tmpfs), so its files take memory beyond the "
                  "budget; set scratch to a folder on a disk",
                  options_.scratch.string()));
}

void DiskContext::add_traffic(const DiskTraffic& traffic) {
  const std::scoped_lock lock(mutex_);
  traffic_.read_bytes += traffic.read_bytes;
  traffic_.written_bytes += traffic.written_bytes;
  traffic_.requests += traffic.requests;
}

DiskTraffic DiskContext::traffic() const {
  const std::scoped_lock lock(mutex_);
  return traffic_;
}

}  // namespace hindsight::disk_io
