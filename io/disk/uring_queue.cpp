#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include <liburing.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/descriptor.h>
#include <hindsight/io/disk/io_queue.h>

namespace hindsight::disk_io {
namespace {

class UringQueue final : public IoQueue {
 public:
  UringQueue() {
    // Completions then wait for our next call, and interrupt no computation. Linux 5.19 has it.
    int status = io_uring_queue_init(kDepth, &ring_, IORING_SETUP_COOP_TASKRUN);
    if (status == -EINVAL) status = io_uring_queue_init(kDepth, &ring_, 0);
    if (status < 0) throw std::system_error(-status, std::generic_category());
    // This feature came with IORING_OP_READ and IORING_OP_WRITE, in Linux 5.6.
    if ((ring_.features & IORING_FEAT_RW_CUR_POS) == 0) {
      io_uring_queue_exit(&ring_);
      throw std::system_error(ENOSYS, std::generic_category());
    }
  }
  ~UringQueue() override { io_uring_queue_exit(&ring_); }

  void push(const IoRequest& request) override {
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);
    if (entry == nullptr) throw Error("more than {} requests were queued for the disk", kDepth);
    const auto bytes = static_cast<unsigned>(request.bytes);
    if (request.write) {
      io_uring_prep_write(entry, request.descriptor, request.data, bytes, request.offset);
    } else {
      io_uring_prep_read(entry, request.descriptor, request.data, bytes, request.offset);
    }
    io_uring_sqe_set_data64(entry, request.tag);
  }

  // What the kernel does not take stays in the ring, and `collect` deals with the reason.
  void submit() override { io_uring_submit(&ring_); }

  void collect(int wanted, std::vector<IoResult>& results) override {
    constexpr int kMostRefusals = 5000;
    int refusals = 0;
    while (true) {
      const int status = io_uring_submit_and_wait(&ring_, wanted);
      if (take_arrived(results)) return;
      if (status >= 0 || status == -EINTR) continue;
      const bool passing = status == -EAGAIN || status == -EBUSY;
      if (!passing || ++refusals == kMostRefusals) {
        throw Error("io_uring failed: {}; set io to pread", errno_text(-status));
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

 private:
  bool take_arrived(std::vector<IoResult>& results) {
    const size_t before = results.size();
    io_uring_cqe* entry = nullptr;
    while (io_uring_peek_cqe(&ring_, &entry) == 0) {
      results.push_back({static_cast<int>(io_uring_cqe_get_data64(entry)), entry->res});
      io_uring_cqe_seen(&ring_, entry);
    }
    return results.size() > before;
  }

  io_uring ring_{};
};

}  // namespace

std::unique_ptr<IoQueue> make_uring_queue() { return std::make_unique<UringQueue>(); }

}  // namespace hindsight::disk_io
