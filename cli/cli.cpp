#include <csignal>
#include <iostream>
#include <new>
#include <thread>
#include <tuple>

#include <c10/util/Exception.h>
#include <unistd.h>

#include <hindsight/cli/cli.h>
#include <hindsight/cli/commands.h>
#include <hindsight/core/error.h>
#include <hindsight/partition/own_signals.h>

namespace hindsight {
namespace {

constexpr int kFailed = 1;
constexpr int kBadInput = 2;

int parse_and_run(const std::vector<std::string>& arguments, const CliOptions& options,
                  Console& console, std::ostream& out) {
  CLI::App app("Trains graph neural networks on large graphs, without dropping an edge.",
               options.program);
  app.set_version_flag("--version", HINDSIGHT_VERSION);
  app.require_subcommand(0, 1);
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  add_train_command(app, console, options.models);
  add_predict_command(app, console, options.models);
  add_plan_command(app, console, options.models);
  add_sweep_command(app, console, options);
  add_import_command(app, console);
  add_generate_command(app, console);
  add_partition_command(app, console);
  add_info_command(app, console);
  add_cache_command(app, console);
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
    return 0;
  } catch (const CLI::Success& help) {
    return console.ranks.first() ? app.exit(help, out, out) : 0;
  } catch (const CLI::ParseError& error) {
    std::string command = options.program;
    for (auto chosen = app.get_subcommands(); !chosen.empty();
         chosen = chosen.front()->get_subcommands()) {
      command += " " + chosen.front()->get_name();
    }
    throw InputError("{}; see `{} --help`", error.what(), command);
  }
}

// Turns Ctrl-C, SIGTERM and SIGHUP into a flag. Call it before any thread starts. If the process
// has not ended two seconds later, or a second signal comes, it exits with status 1 at once; that
// is safe, since files appear whole or not at all.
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

  // A thread takes the signals, since METIS replaces any handler for SIGTERM with a longjmp.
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

}  // namespace

CLI::App* add_command(CLI::App& app, Console& console, const std::string& name,
                      const std::string& description) {
  CLI::App* command = app.add_subcommand(name, description);
  command->add_flag("--json", console.json, "Print results as JSON lines");
  return command;
}

CLI::App* add_shared_command(CLI::App& app, Console& console, const std::string& name,
                             const std::string& description) {
  // Before the flags are read, so that only one rank complains of them.
  return add_command(app, console, name, description)->preparse_callback([&console](size_t) {
    console.ranks = join_ranks();
  });
}

std::string not_empty(const std::string& name) { return name.empty() ? "the name is empty" : ""; }

void require_data(const DataInput& data, const Recipe& recipe) {
  if (data.name.empty() && recipe.data.tables.edges.empty()) {
    throw InputError("there is nothing to read; name the DATA, or give --edges");
  }
}

GraphSource open_data(const DataInput& data, Recipe& recipe, Console& console) {
  require_data(data, recipe);
  recipe.data.reporter = recipe.train.reporter = console.reporter();
  recipe.data.disk = recipe.train.storage.disk;
  recipe.data.memory = recipe.train.storage.memory;
  GraphSource source =
      data.read ? open_source(data.read, recipe.data) : open_source(data.name, recipe.data);
  recipe.data.directed = source.directed;
  recipe.data.normalize_features = source.normalized;
  return source;
}

int exit_status_of(Console& console, const std::function<int()>& command) {
  const auto fail = [&](int status, std::string_view message) {
    console.error(message);
    return status;
  };
  try {
    return command();
  } catch (const InputError& error) {
    return fail(kBadInput, error.what());
  } catch (const c10::Error& error) {
    return fail(kFailed, error.what_without_backtrace());
  } catch (const std::bad_alloc&) {
    return fail(kFailed, "out of memory; use smaller batches, a narrower model or a smaller graph");
  } catch (const std::exception& error) {
    return fail(kFailed, error.what());
  }
}

int run_cli(const std::vector<std::string>& arguments, std::ostream& out, std::ostream& err,
            const CliOptions& options) {
  Console console(out, err, shows_progress_bars(err), options.stop);
  return exit_status_of(console, [&] { return parse_and_run(arguments, options, console, out); });
}

int run_cli(int argc, char** argv, const ModelRegistry& models) {
  // A closed pipe or a file size limit then shows as a failed write, not as a signal.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  CliOptions options{.models = models, .stop = &watch_stop_signals()};
  if (argc > 0) options.program = std::filesystem::path(argv[0]).filename().string();
  return run_cli({argv + std::min(argc, 1), argv + argc}, std::cout, std::cerr, options);
}

}  // namespace hindsight
