#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/pread_pool.h>

namespace hindsight::disk_io {
namespace {

constexpr size_t kMostPreadThreads = 32;

int64_t perform(const IoRequest& request) {
  const int file = request.descriptor;
  const int64_t moved = request.write ? pwrite(file, request.data, request.bytes, request.offset)
                                      : pread(file, request.data, request.bytes, request.offset);
  if (moved < 0) return -errno;
  if (moved == 0 || !request.buffered) return moved;
  // Only clean pages can be dropped. A failed write-back is reported once, so it must be passed on.
  constexpr unsigned kWriteAndWait =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  if (request.write && sync_file_range(file, request.offset, moved, kWriteAndWait) != 0 &&
      (errno == EIO || errno == ENOSPC || errno == EDQUOT)) {
    return -errno;
  }
  posix_fadvise(file, request.offset, moved, POSIX_FADV_DONTNEED);
  return moved;
}

}  // namespace

class PreadPool::Queue final : public IoQueue {
 public:
  explicit Queue(PreadPool& pool) : pool_(pool) { arrived_.reserve(kDepth); }

  void push(const IoRequest& request) override { pushed_.push_back({request, this}); }

  void submit() override {
    if (pushed_.empty()) return;
    {
      const std::scoped_lock lock(pool_.mutex_);
      pool_.add_threads(pool_.running_ + pool_.jobs_.size() + pushed_.size());
      pool_.jobs_.insert(pool_.jobs_.end(), pushed_.begin(), pushed_.end());
    }
    for (; !pushed_.empty(); pushed_.pop_back()) pool_.has_jobs_.notify_one();
  }

  void collect(int wanted, std::vector<IoResult>& results) override {
    submit();
    std::unique_lock lock(pool_.mutex_);
    wanted_ = wanted;
    has_results_.wait(lock, [&] { return std::ssize(arrived_) >= wanted_; });
    results.insert(results.end(), arrived_.begin(), arrived_.end());
    arrived_.clear();
  }

  /// Needs the pool's mutex.
  void deliver(IoResult result) {
    arrived_.push_back(result);
    if (std::ssize(arrived_) == wanted_) has_results_.notify_one();
  }

 private:
  PreadPool& pool_;
  std::vector<Job> pushed_;
  std::vector<IoResult> arrived_;
  int64_t wanted_ = 1;
  std::condition_variable has_results_;
};

PreadPool::~PreadPool() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  has_jobs_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::unique_ptr<IoQueue> PreadPool::make_queue() { return std::make_unique<Queue>(*this); }

void PreadPool::add_threads(size_t wanted) {
  try {
    while (threads_.size() < std::min(wanted, kMostPreadThreads)) {
      threads_.emplace_back([this] { work(); });
    }
  } catch (const std::system_error& refusal) {
    if (threads_.empty()) throw Error("cannot start a thread for the disk: {}", refusal.what());
  }
}

void PreadPool::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    has_jobs_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (jobs_.empty()) return;
    const Job job = jobs_.front();
    jobs_.pop_front();
    ++running_;
    lock.unlock();
    const int64_t moved = perform(job.request);
    lock.lock();
    --running_;
    job.queue->deliver({job.request.tag, moved});
  }
}

}  // namespace hindsight::disk_io
