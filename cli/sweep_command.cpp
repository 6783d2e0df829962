#include <algorithm>
#include <chrono>
#include <fstream>
#include <thread>

#include <hindsight/cli/commands.h>
#include <hindsight/cli/recipe_flags.h>
#include <hindsight/cli/run_folder.h>
#include <hindsight/engine/recipe/value_syntax.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/disk/format_version.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/record_json.h>
#include <hindsight/report/report.h>
#include <hindsight/runtime/accelerator.h>
#include <hindsight/sweep/run_trials.h>

namespace hindsight {
namespace {

struct SweepArguments {
  std::string file;
  std::string out;
  std::string data;
  std::string shard = "0/1";
  int64_t jobs = 0;
  bool quick = false;
  bool retry = false;
  bool only_report = false;
  RecipeFlags flags;
};

constexpr std::string_view kSweepFormat = "hindsight-sweep";
constexpr int kSweepVersion = 1;

std::filesystem::path version_file(const SweepFolder& folder) { return folder.path / "sweep.json"; }

// Throws InputError for a record of a later version.
bool is_sweep_record(const std::string& file) try {
  const RecordJson record = RecordJson::parse(std::ifstream(file));
  if (record.at("format") != kSweepFormat) return false;
  require_known_version(file, record.at("version"), kSweepVersion);
  return true;
} catch (const RecordJson::exception&) {
  return false;
}

// It comes before all other work, which would misread or change a folder of a later version.
void require_known_sweep(const SweepFolder& folder, const ModelRegistry& models) {
  std::error_code absent;
  if (const std::string file = version_file(folder); std::filesystem::exists(file, absent)) {
    if (!is_sweep_record(file))
      throw InputError("{} is damaged, or not a sweep's; choose another folder", file);
  }
  for (const auto& run : std::filesystem::directory_iterator(folder.runs(), absent)) {
    // A sweep never opens the checkpoint of a finished run, and there may be thousands.
    require_known_run(run, models, !std::filesystem::exists(run.path() / "weights.pt", absent));
  }
}

// Whether release 0.1 began the sweep in `folder`.
bool is_first_release_sweep(const SweepFolder& folder) {
  const RecordJson record =
      RecordJson::parse(std::ifstream(version_file(folder)), nullptr, /*allow_exceptions=*/false);
  return record.is_object() && !record.contains("data_rules");
}

// Marks `folder` as a sweep's, and refuses one that holds anything else. Shards may start at once,
// and the version is the first thing that each writes.
void claim_sweep_folder(const SweepFolder& folder) {
  std::error_code error;
  const bool used = std::filesystem::exists(folder.path, error) && !holds_only_drafts(folder.path);
  const bool is_sweep = std::filesystem::exists(version_file(folder), error);
  if (used && !is_sweep) {
    throw InputError("{} holds something other than a sweep; choose another name",
                     folder.path.string());
  }
  const auto make = [&](const std::filesystem::path& path) {
    std::filesystem::create_directories(path, error);
    if (error) throw InputError("cannot make {}: {}", folder.path.string(), error.message());
  };
  if (!is_sweep) {
    make(folder.path);
    const RecordJson record{{"format", kSweepFormat},
                            {"version", kSweepVersion},
                            {"data_rules", LoadOptions().data_rules}};
    write_file_atomically(version_file(folder),
                          [&](std::ostream& out) { out << record.dump(1) << '\n'; });
  }
  make(folder.trials());
}

void read_shard(const std::string& text, TrialOptions& options) {
  const size_t slash = text.find('/');
  const bool numbers = slash != std::string::npos &&
                       Syntax<int64_t>::parse(text.substr(0, slash), options.shard) &&
                       Syntax<int64_t>::parse(text.substr(slash + 1), options.shards);
  if (numbers && options.shard >= 0 && options.shard < options.shards &&
      options.shards <= INT32_MAX)
    return;
  throw InputError("--shard must be I/N with I from 0 to N - 1, such as 0/4; got '{}'", text);
}

// Under a lock, so that the last shard to finish also writes last.
SweepResults write_results(const Sweep& sweep, const SweepFolder& folder, Console& console) {
  std::optional<FileLock> lock;
  while (!(lock = FileLock::try_lock(folder.lock("results")))) {
    console.progress("waiting for another shard", 0, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
  SweepResults results = read_results(sweep, folder);
  const auto write = [&](const char* name, const std::string& text) {
    write_file_atomically(folder.path / name, [&](std::ostream& out) { out << text; });
  };
  write("results.csv", results_csv(results));
  write("results.json", results_json(results));
  write("report.html", html_report(results));
  return results;
}

void print_results(const SweepResults& results, Console& console) {
  for (const std::string& warning : results.warnings) console.warn(warning);
  if (results.other_runs > 0) {
    console.notice(
        fmt::format("left out, as runs of another file or other flags: {}", results.other_runs));
  }
  for (const StudyResult& study : results.studies) {
    if (console.json) {
      console.members(Json::parse(study_json(study)));
    } else if (study.settings.size() > 1) {
      ResultTable table = settings_table(study);
      table.head.front() = study.name;
      console.result({}, table.text() + "\n");
    }
  }
  if (!console.json) console.result({}, studies_table(results).text());
}

// Forgotten flags must not replace a good report with an empty one.
void require_own_runs(const SweepResults& results, const SweepFolder& folder) {
  const auto has_runs = [](const StudyResult& study) {
    return std::ranges::any_of(
        study.settings, [](const SettingResult& setting) { return !setting.runs().empty(); });
  };
  if (results.other_runs == 0 || std::ranges::any_of(results.studies, has_runs)) return;
  throw InputError(
      "the {} runs in {} are of another file or other flags; give those that they ran with",
      results.other_runs, folder.path.string());
}

void run_sweep(const SweepArguments& arguments, const CliOptions& cli, Console& console) {
  TrialOptions options{.program = cli.program,
                       .executable = cli.executable,
                       .retry = arguments.retry,
                       .reporter = console.reporter()};
  read_shard(arguments.shard, options);
  const auto apply_flags = [&](Recipe& to) {
    arguments.flags(to);
    validate_device_name(to.device);
  };
  const SweepFolder folder{arguments.out};
  require_known_sweep(folder, cli.models);
  Sweep sweep =
      read_sweep(arguments.file, cli.models,
                 {arguments.quick, arguments.data, apply_flags, is_first_release_sweep(folder)});
  if (arguments.jobs > 0) sweep.jobs = arguments.jobs;
  claim_sweep_folder(folder);

  int64_t failed = 0;
  if (arguments.only_report) {
    require_own_runs(read_results(sweep, folder), folder);
  } else {
    require_unchanged_data(sweep, folder, cli.models, options.reporter);
    options.gpus = std::ssize(gpu_support().gpus);
    try {
      failed = run_trials(sweep, folder, cli.models, options);
    } catch (const Error&) {
      write_results(sweep, folder, console);
      console.notice("the results so far are written, and the same command goes on");
      throw;
    }
  }
  const SweepResults results = write_results(sweep, folder, console);
  print_results(results, console);
  for (const StudyResult& study : results.studies) {
    const SettingResult* chosen = study.chosen();
    if (const TrialResult* best = chosen != nullptr ? chosen->best_trial() : nullptr) {
      console.notice(
          fmt::format("the best run of '{}' is {}", study.name, folder.run(best->name).string()));
    }
  }
  console.notice(fmt::format("the report is {}", (folder.path / "report.html").string()));
  if (failed > 0) {
    throw Error("{} of the trials failed; the report says why, and --retry runs them again",
                failed);
  }
}

}  // namespace

void add_sweep_command(CLI::App& app, Console& console, const CliOptions& cli) {
  CLI::App* command =
      add_command(app, console, "sweep", "Run many settings and seeds, and report on them");
  const auto arguments = std::make_shared<SweepArguments>();
  command->add_option("FILE", arguments->file, "A sweep file, in TOML")->required();
  command
      ->add_option("--out", arguments->out,
                   "A folder for runs and results; an earlier sweep in it goes on")
      ->type_name("DIR")
      ->required()
      ->check(not_empty);
  command->add_flag("--quick", arguments->quick, "Run the file's quick form");
  command->add_option("--data", arguments->data, "In place of every study's data")
      ->type_name("DATA")
      ->check(not_empty);
  command
      ->add_option("--jobs", arguments->jobs,
                   "Trials at once, which divide threads, memory and GPUs")
      ->type_name("N")
      ->check(CLI::Range(1, 1024).description(""));
  command->add_option("--shard", arguments->shard, "Run only share I, from 0, of N")
      ->type_name("I/N");
  command->add_flag("--retry", arguments->retry, "Run failed trials again");
  command->add_flag("--only-report", arguments->only_report,
                    "Report on what is done, and run nothing");
  arguments->flags = RecipeFlags(*command, cli.models);
  command->get_option("--seed")->group("");  // The file has the seeds.
  command->callback([arguments, cli, &console] { run_sweep(*arguments, cli, console); });
}

}  // namespace hindsight
