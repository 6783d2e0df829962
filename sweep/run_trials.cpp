#include <algorithm>
#include <chrono>
#include <csignal>
#include <deque>
#include <fstream>
#include <memory>
#include <thread>

#include <hindsight/core/budget.h>
#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/sweep/child_process.h>
#include <hindsight/sweep/results.h>
#include <hindsight/sweep/run_trials.h>

namespace hindsight {
namespace {

std::string description(const Trial& trial) {
  const std::string varied = describe(trial.setting->varied);
  return fmt::format("{}, {}{}seed {}", trial.study->name, varied, varied.empty() ? "" : ", ",
                     trial.seed);
}

struct RunningTrial {
  Trial trial;
  FileLock lock;
  int64_t log_start;  // Earlier attempts wrote what comes before.
  std::unique_ptr<ChildProcess> process;
};

std::string cause_of(const ChildProcess::Ending& ending, const std::filesystem::path& log,
                     int64_t start) {
  if (ending.signal != 0) return fmt::format("killed by signal {}", ending.signal);
  constexpr std::string_view kMark = ": error: ";
  std::string cause = fmt::format("it ended with status {} before its last epoch", ending.status);
  std::ifstream lines(log);
  lines.seekg(start);
  for (std::string line; std::getline(lines, line);) {
    const size_t mark = line.find(kMark);
    if (mark != std::string::npos) cause = line.substr(mark + kMark.size());
  }
  return cause;
}

// A scheduler signals a job's every process, and a trial that it stops has not failed.
bool was_stopped(const ChildProcess::Ending& ending, const std::string& cause) {
  return ending.signal == SIGTERM || ending.signal == SIGINT || ending.signal == SIGHUP ||
         cause.starts_with("stopped by a signal");
}

// Adds a flag for each key that a run may change when it resumes, but for its threads.
void add_circumstances(const Recipe& recipe, std::vector<std::string>& command) {
  for (const RecipeKey& key : run_keys()) {
    if (!is_circumstantial(key.name) || key.name == "threads") continue;
    const std::string value = key.get(recipe);
    if (key.type == KeyType::kSwitch) {
      command.push_back((value == "true" ? "--" : "--no-") + key.name);
    } else if (key.name == "device" || value != key.get(Recipe())) {
      command.push_back(fmt::format("--{}={}", key.name, value));
    }
  }
}

class TrialRunner {
 public:
  TrialRunner(const Sweep& sweep, SweepFolder folder, ModelRegistry models, TrialOptions options)
      : folder_(std::move(folder)), models_(std::move(models)), options_(std::move(options)) {
    const std::vector<Trial> trials = all_trials(sweep);
    for (int64_t i = options_.shard; i < std::ssize(trials); i += options_.shards) {
      waiting_.push_back(trials[i]);
    }
    total_ = std::ssize(waiting_);
    slots_.resize(std::min(sweep.jobs, total_));
  }

  int64_t run() {
    while (settled_ < total_) {
      options_.reporter.progress("trials", settled_, total_);
      const int64_t before = settled_;
      for (size_t slot = 0; slot < slots_.size(); ++slot) {
        std::optional<RunningTrial>& running = slots_[slot];
        if (running && finish(*running)) running.reset();
        if (!running && !waiting_.empty()) running = start_next(slot);
      }
      if (settled_ == before) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    options_.reporter.progress("trials", total_, total_);
    if (stopped_ > 0) throw Error("{} of the trials were stopped by a signal", stopped_);
    return failed_;
  }

 private:
  std::optional<RunningTrial> start_next(size_t slot) {
    const Trial trial = std::move(waiting_.front());
    waiting_.pop_front();
    std::optional<FileLock> lock = FileLock::try_lock(folder_.lock(trial.name));
    const TrialResult::State state = read_trial(folder_, trial.name).state;
    const bool stays_failed = state == TrialResult::State::kFailed && !options_.retry;
    if (!lock || stays_failed || state == TrialResult::State::kDone) {
      if (!lock) options_.reporter.notice(description(trial) + " is running in another sweep");
      failed_ += lock && stays_failed ? 1 : 0;
      ++settled_;
      return std::nullopt;
    }
    if (std::filesystem::remove(folder_.failure(trial.name)))
      std::filesystem::remove(folder_.log(trial.name));
    const std::filesystem::path log = folder_.log(trial.name);
    const auto log_start = std::filesystem::exists(log) ? std::filesystem::file_size(log) : 0;
    return RunningTrial{
        trial, std::move(*lock), static_cast<int64_t>(log_start),
        std::make_unique<ChildProcess>(options_.executable, command_of(trial, slot), log)};
  }

  std::vector<std::string> command_of(const Trial& trial, size_t slot) const {
    const int64_t jobs = std::ssize(slots_);
    const std::filesystem::path run = folder_.run(trial.name);
    Recipe recipe = trial.setting->recipe;
    TrainOptions& train = recipe.train;
    train.seed = trial.seed;
    train.threads = std::max<int64_t>(
        1, (train.threads > 0 ? train.threads : usual_threads(available_cores())) / jobs);
    if (jobs > 1)
      train.storage.memory = train.storage.memory.value_or(memory_) / jobs / kMiB * kMiB;
    if (options_.gpus > 0 && (recipe.device == "auto" || recipe.device == "cuda")) {
      recipe.device = fmt::format("cuda:{}", slot % options_.gpus);
    }
    std::vector<std::string> command{options_.program, "train", "--resume",
                                     "--out=" + run.string()};
    if (std::filesystem::exists(checkpoint_file(run))) {
      // Its own recipe has its choices, and the thread count on which its numbers depend.
      add_circumstances(recipe, command);
    } else {
      write_file_atomically(folder_.recipe(trial.name),
                            [&](std::ostream& out) { out << to_toml(recipe, models_); });
      command.push_back("--recipe=" + folder_.recipe(trial.name).string());
    }
    command.push_back(trial.study->data);
    return command;
  }

  bool finish(RunningTrial& running) {
    const std::optional<ChildProcess::Ending> ending = running.process->poll();
    if (!ending) return false;
    const Trial& trial = running.trial;
    const TrialResult result = read_trial(folder_, trial.name);
    std::string outcome;
    if (result.state == TrialResult::State::kDone) {
      outcome = result.run.val ? fmt::format("val {:.2f}%", 100 * *result.run.val) : "done";
    } else if (std::string cause = cause_of(*ending, folder_.log(trial.name), running.log_start);
               was_stopped(*ending, cause)) {
      outcome = "stopped";
      ++stopped_;
    } else {
      if (slots_.size() > 1 && cause.find("memory") != std::string::npos) {
        cause += fmt::format(" ({} jobs divide the memory)", slots_.size());
      }
      write_file_atomically(folder_.failure(trial.name), [&](std::ostream& out) { out << cause; });
      outcome = "failed: " + cause;
      ++failed_;
    }
    options_.reporter.notice(
        fmt::format("[{}/{}] {}: {}", ++settled_, total_, description(trial), outcome));
    return true;
  }

  SweepFolder folder_;
  ModelRegistry models_;
  TrialOptions options_;
  int64_t memory_ = available_memory_bytes() / 10 * 9;
  std::vector<std::optional<RunningTrial>> slots_;
  std::deque<Trial> waiting_;
  int64_t total_ = 0;
  int64_t settled_ = 0;
  int64_t failed_ = 0;
  int64_t stopped_ = 0;
};

}  // namespace

int64_t run_trials(const Sweep& sweep, const SweepFolder& folder, const ModelRegistry& models,
                   const TrialOptions& options) {
  std::filesystem::create_directories(folder.trials());
  return TrialRunner(sweep, folder, models, options).run();
}

}  // namespace hindsight
