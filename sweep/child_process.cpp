#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/descriptor.h>
#include <hindsight/sweep/child_process.h>

namespace hindsight {
namespace {

constexpr int kCannotStart = 127;

// Between fork and exec, only async-signal-safe calls are allowed. posix_spawn cannot tie a child's
// life to its parent's, without which a killed sweep would leave its trials running.
[[noreturn]] void become(const char* program, char* const* command, char* const* variables, int log,
                         pid_t parent) {
  sigset_t none;
  sigemptyset(&none);
  // In a group of its own, it gets no Ctrl-C but through its parent, which then knows why it ended.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent && setpgid(0, 0) == 0 &&
      pthread_sigmask(SIG_SETMASK, &none, nullptr) == 0 && dup2(log, STDOUT_FILENO) >= 0 &&
      dup2(log, STDERR_FILENO) >= 0) {
    execve(program, command, variables);
  }
  _exit(kCannotStart);
}

}  // namespace

ChildProcess::ChildProcess(const std::filesystem::path& program, std::vector<std::string> command,
                           const std::filesystem::path& log) {
  if (access(program.c_str(), X_OK) != 0) {
    throw Error("cannot run {}: {}", program.string(), disk_io::errno_text(errno));
  }
  const disk_io::Descriptor output(
      open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  if (!output.is_open())
    throw Error("cannot write {}: {}", log.string(), disk_io::errno_text(errno));
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  // A sweep that mpirun or srun has started must not hand its rank on. The first entry counts.
  std::string alone = "HINDSIGHT_MPI=off";
  std::vector<char*> variables{alone.data()};
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(nullptr);
  const pid_t parent = getpid();
  id_ = fork();
  if (id_ == 0) become(program.c_str(), words.data(), variables.data(), output.number(), parent);
  if (id_ < 0) throw Error("cannot start a process: {}", disk_io::errno_text(errno));
}

ChildProcess::~ChildProcess() {
  if (ending_) return;
  kill(id_, SIGTERM);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

std::optional<ChildProcess::Ending> ChildProcess::poll() {
  if (ending_) return ending_;
  int state = 0;
  const pid_t ended = waitpid(id_, &state, WNOHANG);
  if (ended < 0) ending_ = Ending{.status = 1};  // Someone else took its status.
  if (ended == id_) {
    ending_ = WIFSIGNALED(state) ? Ending{1, WTERMSIG(state)} : Ending{WEXITSTATUS(state), 0};
  }
  return ending_;
}

}  // namespace hindsight
