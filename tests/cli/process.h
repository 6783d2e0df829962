#pragma once

#include <chrono>
#include <csignal>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hindsight/tests/cli/command_line.h>

namespace hindsight::test {

/// The program, with its output in `log`.out and `log`.err. A `launcher` may start it.
class Process {
 public:
  Process(const Arguments& arguments, std::string log, const Arguments& launcher = {})
      : log_(std::move(log)) {
    Arguments words = launcher + Arguments{HINDSIGHT_PROGRAM} + arguments + Arguments{"--json"};
    std::vector<char*> argv;
    for (std::string& word : words) argv.push_back(word.data());
    argv.push_back(nullptr);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_addopen(&files, 1, (log_ + ".out").c_str(), kFlags, 0600);
    posix_spawn_file_actions_addopen(&files, 2, (log_ + ".err").c_str(), kFlags, 0600);
    const int failure = posix_spawn(&id_, argv[0], &files, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (failure != 0) throw Error("cannot start {}", argv[0]);
  }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() {
    if (send(SIGKILL)) waitpid(id_, nullptr, 0);
  }

  pid_t id() const { return id_; }
  bool running() {
    ended_ = ended_ || waitpid(id_, &status_, WNOHANG) == id_;
    return !ended_;
  }
  void run_until(const std::function<bool()>& condition) {
    while (running() && !condition()) std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  bool send(int signal) { return running() && kill(id_, signal) == 0; }
  // Kills it at a moment when `condition` holds, unless it ends first. It is halted while the
  // condition is checked once more, so that it cannot move on before the kill.
  void kill_when(const std::function<bool()>& condition) {
    for (run_until(condition); send(SIGSTOP); run_until(condition)) {
      ended_ = waitpid(id_, &status_, WUNTRACED) == id_ && !WIFSTOPPED(status_);
      if (condition() && send(SIGKILL)) return;
      send(SIGCONT);
    }
  }
  // The status is negative for a death by signal.
  Outcome finish() {
    run_until([] { return false; });
    std::string err = text_of(log_ + ".err");
    std::erase(err, '\0');  // Open MPI ends its notices with one, where a regex would stop.
    return {WIFEXITED(status_) ? WEXITSTATUS(status_) : -WTERMSIG(status_), text_of(log_ + ".out"),
            std::move(err)};
  }

 private:
  std::string log_;
  pid_t id_ = 0;
  int status_ = 0;
  bool ended_ = false;
};

}  // namespace hindsight::test
