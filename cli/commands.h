#pragma once

#include <functional>
#include <string>

#include <CLI/CLI.hpp>

#include <hindsight/cli/cli.h>
#include <hindsight/cli/jobs.h>
#include <hindsight/core/error.h>

namespace hindsight {

// Each adds a subcommand that runs when it has been parsed.
void add_train_command(CLI::App& app, Console& console, const ModelRegistry& models);
void add_predict_command(CLI::App& app, Console& console, const ModelRegistry& models);
void add_plan_command(CLI::App& app, Console& console, const ModelRegistry& models);
void add_sweep_command(CLI::App& app, Console& console, const CliOptions& cli);
void add_import_command(CLI::App& app, Console& console);
void add_generate_command(CLI::App& app, Console& console);
void add_partition_command(CLI::App& app, Console& console);
void add_info_command(CLI::App& app, Console& console);
void add_cache_command(CLI::App& app, Console& console);

/// A subcommand with the flags that all of them take.
CLI::App* add_command(CLI::App& app, Console& console, const std::string& name,
                      const std::string& description);

/// The same for one that the ranks of mpirun or srun carry out together.
CLI::App* add_shared_command(CLI::App& app, Console& console, const std::string& name,
                             const std::string& description);

/// A check for an option that names a file.
std::string not_empty(const std::string& name);

/// Runs `command`, and turns what it throws into a message and an exit status.
int exit_status_of(Console& console, const std::function<int()>& command);

inline constexpr const char* kDataHelp =
    "A file or folder in any known format, or a name such as cora; not needed with --edges";

}  // namespace hindsight
