#include <atomic>
#include <cerrno>
#include <csignal>
#include <exception>

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/partition/own_signals.h>

namespace hindsight {
namespace {

#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
constexpr bool kCanShareMemoryWithChild = false;  // Sanitizers take every child for a fork.
#else
constexpr bool kCanShareMemoryWithChild = true;
#endif

std::atomic<bool>& needs_own_handlers() {
  static std::atomic<bool> needed = kCanShareMemoryWithChild;
  return needed;
}

struct ChildTask {
  const std::function<void()>* work;
  pid_t parent = getpid();
  bool started = false;
  bool finished = false;
  std::exception_ptr thrown;
};

int run_child_task(void* argument) {
  // A signal to the whole job is the parent's to handle. METIS raises SIGABRT when memory runs out.
  sigset_t signals;
  sigfillset(&signals);
  sigdelset(&signals, SIGABRT);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  auto& task = *static_cast<ChildTask*>(argument);
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != task.parent) return 1;
  task.started = true;
  try {
    (*task.work)();
  } catch (...) {
    task.thrown = std::current_exception();
  }
  task.finished = true;
  return 0;
}

// As in posix_spawn, the child shares all memory but has handlers of its own, and this thread
// sleeps until it ends. So nothing is copied, and the child may use this thread's local variables.
void run_in_child(ChildTask& task, const PageBuffer& stack) {
  const pid_t child = clone(run_child_task, stack.data() + stack.size(),
                            CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_FS, &task);
  while (child > 0 && waitpid(child, nullptr, __WALL) < 0 && errno == EINTR) {
  }
}

}  // namespace

void note_that_all_threads_block_sigterm() { needs_own_handlers() = false; }

void run_with_own_signal_handlers(const std::function<void()>& work) {
  thread_local bool in_child = false;
  ChildTask task{.work = &work};
  if (needs_own_handlers() && !in_child) {
    const PageBuffer stack(8 * kMiB);
    in_child = true;
    run_in_child(task, stack);
    in_child = false;
  }
  if (task.thrown) std::rethrow_exception(task.thrown);
  if (task.started && !task.finished) throw Error("METIS crashed; try another partitioner");
  // Emulators give the child a copy of the memory, and a container may allow no more processes.
  if (!task.started) work();
}

}  // namespace hindsight
