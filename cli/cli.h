#pragma once

#include <atomic>
#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include <hindsight/models/ready_models.h>

namespace hindsight {

/// A whole `main`: the command line, with `models` for `--model`. It takes over the signals that
/// stop a process, so call it before any thread starts.
int run_cli(int argc, char** argv, const ModelRegistry& models = ready_models());

struct CliOptions {
  std::string program = "hindsight";                    ///< Its name in messages.
  std::filesystem::path executable = "/proc/self/exe";  ///< What a sweep starts for each trial.
  ModelRegistry models = ready_models();
  /// Once it is set, a command ends at its next step, with status 1.
  const std::atomic<bool>* stop = nullptr;
};

/// Runs the command line `hindsight ARGUMENTS`, and returns its exit status: 0 when done, 2 for bad
/// input or usage, 1 for any other failure. Results go to `out`; notices, errors and, if `err` is a
/// terminal, progress bars go to `err`. It throws nothing.
int run_cli(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err,
            const CliOptions& options = {});

}  // namespace hindsight
