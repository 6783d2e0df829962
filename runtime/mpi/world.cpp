#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include <mpi.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/runtime/mpi/module.h>

namespace hindsight {
namespace {

// MPI counts in ints.
constexpr int64_t kLongestMessage = int64_t{1} << 30;

// The tags of messages: a collective's data, a failed rank's request to report, and the answer.
constexpr int kData = 0;
constexpr int kMayIReport = 1;
constexpr int kReport = 2;

void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw Error("MPI failed, perhaps because another rank has ended: {}", text.data());
}

struct MpiNumber {
  MPI_Datatype type;
  int bytes;
};

MpiNumber mpi_number(Collectives::Number number) {
  const std::array<MpiNumber, 4> numbers{
      {{MPI_FLOAT, 4}, {MPI_DOUBLE, 8}, {MPI_INT32_T, 4}, {MPI_INT64_T, 8}}};
  return numbers.at(static_cast<size_t>(number));
}

// For a process that is ending anyway, and has no use for another error.
bool succeeds(const std::function<void()>& communicate) {
  try {
    communicate();
    return true;
  } catch (const Error&) {
    return false;
  }
}

// An operation is one or more requests.
struct Operation {
  int64_t number = 0;  // How many this rank started before it; the same on every rank.
  std::vector<MPI_Request> requests;
  int status = MPI_SUCCESS;
  bool over = false;

  // `start(data, bytes, request)` is called for each message that `buffer` takes.
  template <typename Byte, typename Start>
  void add(std::span<Byte> buffer, const Start& start) {
    while (!buffer.empty()) {
      const int64_t bytes = std::min(std::ssize(buffer), kLongestMessage);
      check_mpi(start(buffer.data(), static_cast<int>(bytes), &requests.emplace_back()));
      buffer = buffer.subspan(bytes);
    }
  }
};

int start_mpi(int* threading) {
#ifdef __SANITIZE_ADDRESS__
  // Open MPI patches memory calls that the sanitizer has patched too, which ends in an illegal
  // instruction. Only transports that register memory need those hooks.
  setenv("OMPI_MCA_memory", "^patcher", /*replace=*/0);
  const __lsan::ScopedDisabler keeps_some_of_what_it_allocates;
#endif
  return MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, threading);
}

// MPI moves data only inside its calls. A rank that waits makes them itself, and while it computes
// a thread does, now and then: one that polled without a pause would take a core from the model.
class MpiWorld final : public Collectives {
 public:
  MpiWorld() {
    int started = 0;
    int threading = 0;
    MPI_Initialized(&started);
    started_here_ = started == 0;
    check_mpi(started_here_ ? start_mpi(&threading) : MPI_Query_thread(&threading));
    if (threading < MPI_THREAD_SERIALIZED) {
      throw InputError("MPI allows only one thread; start it with MPI_THREAD_SERIALIZED or more");
    }
    check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &world_));
    check_mpi(MPI_Comm_set_errhandler(world_, MPI_ERRORS_RETURN));
    check_mpi(MPI_Comm_rank(world_, &rank_));
    check_mpi(MPI_Comm_size(world_, &size_));
    std::thread([this] { keep_moving(); }).detach();
  }

  // To finalise after a failure would be to wait for ranks that are waiting for this one.
  void leave(int exit_status) {
    if (!started_here_) return;
    // A failed rank may be waiting for its turn, which the first gives only while it waits itself.
    const bool together = exit_status == 0 && succeeds([this] { barrier()(); });
    const std::scoped_lock lock(mutex_);
    if (!together) MPI_Abort(MPI_COMM_WORLD, std::max(exit_status, 1));
    while (!under_way_.empty()) advance();
    MPI_Comm_free(&world_);
    MPI_Finalize();
  }

  // Where the program has started MPI, the first rank's exit may not end the job, so none waits.
  void await_turn_to_report() {
    if (rank_ == 0 || !started_here_) return;
    succeeds([this] {
      start([&](Operation& asking) {
        check_mpi(MPI_Isend(&asking.number, 1, MPI_INT64_T, 0, kMayIReport, world_,
                            &asking.requests.emplace_back()));
        check_mpi(
            MPI_Irecv(nullptr, 0, MPI_BYTE, 0, kReport, world_, &asking.requests.emplace_back()));
      })();
    });
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  Wait all_reduce(std::span<std::byte> values, Number type, Reduction reduction) override {
    return start([&](Operation& operation) {
      const MpiNumber number = mpi_number(type);
      operation.add(values, [&](std::byte* data, int bytes, MPI_Request* request) {
        return MPI_Iallreduce(MPI_IN_PLACE, data, bytes / number.bytes, number.type,
                              reduction == Reduction::kSum ? MPI_SUM : MPI_MAX, world_, request);
      });
    });
  }

  // Messages, since MPI_Ialltoallv cannot address over 2 GiB. Those of one pair stay in order.
  Wait all_to_all(std::span<const std::byte> sent, std::span<const int64_t> sent_bytes,
                  std::span<std::byte> received, std::span<const int64_t> received_bytes) override {
    return start([&](Operation& operation) {
      for (int peer = 0; peer < size_; ++peer) {
        operation.add(received.first(received_bytes[peer]),
                      [&](std::byte* data, int bytes, MPI_Request* request) {
                        return MPI_Irecv(data, bytes, MPI_BYTE, peer, kData, world_, request);
                      });
        operation.add(sent.first(sent_bytes[peer]),
                      [&](const std::byte* data, int bytes, MPI_Request* request) {
                        return MPI_Isend(data, bytes, MPI_BYTE, peer, kData, world_, request);
                      });
        received = received.subspan(received_bytes[peer]);
        sent = sent.subspan(sent_bytes[peer]);
      }
    });
  }

  Wait broadcast(std::span<std::byte> bytes, int root) override {
    return start([&](Operation& operation) {
      operation.add(bytes, [&](std::byte* data, int count, MPI_Request* request) {
        return MPI_Ibcast(data, count, MPI_BYTE, root, world_, request);
      });
    });
  }

  Wait barrier() override {
    return start([&](Operation& operation) {
      check_mpi(MPI_Ibarrier(world_, &operation.requests.emplace_back()));
    });
  }

 private:
  template <typename Post>
  Wait start(const Post& post) {
    const auto operation = std::make_shared<Operation>();
    const std::scoped_lock lock(mutex_);
    operation->number = started_++;
    post(*operation);
    under_way_.push_back(operation);
    busy_.notify_one();
    return [this, operation] { await(*operation); };
  }

  // Lets MPI work, and marks the operations that are over. The caller holds the lock.
  void advance() {
    std::erase_if(under_way_, [](const std::shared_ptr<Operation>& operation) {
      int done = 0;
      operation->status = MPI_Testall(static_cast<int>(operation->requests.size()),
                                      operation->requests.data(), &done, MPI_STATUSES_IGNORE);
      operation->over = done != 0 || operation->status != MPI_SUCCESS;
      return operation->over;
    });
  }

  void await(const Operation& operation) {
    constexpr double kEagerSeconds = 0.2;  // A longer wait is for a rank that prepares data.
    const std::scoped_lock lock(mutex_);
    const Stopwatch watch;
    for (advance(); !operation.over; advance()) {
      if (watch.seconds() < kEagerSeconds) {
        std::this_thread::yield();
      } else {
        if (rank_ == 0) let_failed_rank_report(operation);
        std::this_thread::sleep_for(std::chrono::microseconds(100));
      }
    }
    check_mpi(operation.status);
  }

  // A rank that failed before it started `awaited` has an error that this one did not meet. One
  // that failed later may have an error that this one is about to meet, and to report for all.
  void let_failed_rank_report(const Operation& awaited) {
    int asked = 0;
    MPI_Status from{};
    check_mpi(MPI_Iprobe(MPI_ANY_SOURCE, kMayIReport, world_, &asked, &from));
    if (asked != 0) {
      int64_t started = 0;
      check_mpi(MPI_Recv(&started, 1, MPI_INT64_T, from.MPI_SOURCE, kMayIReport, world_,
                         MPI_STATUS_IGNORE));
      failed_.emplace(started, from.MPI_SOURCE);
    }
    if (answered_ || failed_.empty() || failed_.begin()->first > awaited.number) return;
    answered_ = true;
    check_mpi(MPI_Send(nullptr, 0, MPI_BYTE, failed_.begin()->second, kReport, world_));
  }

  [[noreturn]] void keep_moving() {
    for (;;) {
      std::this_thread::sleep_for(std::chrono::microseconds(500));
      std::unique_lock lock(mutex_);
      busy_.wait(lock, [&] { return !under_way_.empty(); });
      advance();
    }
  }

  MPI_Comm world_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  bool started_here_ = false;
  std::mutex mutex_;
  std::condition_variable busy_;
  std::list<std::shared_ptr<Operation>> under_way_;
  int64_t started_ = 0;
  // Ranks that wait to report, by how many operations they started.
  std::map<int64_t, int> failed_;
  bool answered_ = false;
};

}  // namespace
}  // namespace hindsight

hindsight::Collectives* hindsight_start_mpi() {
  using hindsight::MpiWorld;
  auto* world = new MpiWorld();
  on_exit([](int status, void* left) { static_cast<MpiWorld*>(left)->leave(status); }, world);
  return world;
}

void hindsight_await_turn_to_report(hindsight::Collectives* world) {
  dynamic_cast<hindsight::MpiWorld&>(*world).await_turn_to_report();
}
