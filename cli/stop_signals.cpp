#include <csignal>
#include <string_view>
#include <thread>
#include <tuple>

#include <unistd.h>

#include <hindsight/cli/stop_signals.h>
#include <hindsight/partition/own_signals.h>

namespace hindsight {

// A thread takes the signals, since METIS replaces any handler for SIGTERM with a longjmp.
const std::atomic<bool>& watch_stop_signals() {
  static std::atomic<bool> stop = false;
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  // Blocking a signal would undo nohup's ignoring it.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  note_that_all_threads_block_sigterm();

  std::thread([signals] {
    int which = 0;
    sigwait(&signals, &which);
    stop = true;
    const timespec grace{.tv_sec = 2, .tv_nsec = 0};
    sigtimedwait(&signals, nullptr, &grace);
    constexpr std::string_view kMessage = "hindsight: error: stopped by a signal\n";
    std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(1);
  }).detach();
  return stop;
}

}  // namespace hindsight
