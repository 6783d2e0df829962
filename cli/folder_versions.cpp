#include <fstream>

#include <hindsight/cli/folder_versions.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/io/disk/format_version.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/record_json.h>
#include <hindsight/sweep/run_record.h>

namespace hindsight {
namespace {

constexpr std::string_view kSweepFormat = "hindsight-sweep";
constexpr int kSweepVersion = 1;

std::filesystem::path version_file(const SweepFolder& folder) { return folder.path / "sweep.json"; }

template <typename Read>
void check_version_only(const std::filesystem::path& file, const Read& read) {
  std::error_code ignored;
  try {
    if (std::filesystem::is_regular_file(file, ignored)) read(file);
  } catch (const LaterVersionError&) {
    throw;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its real reader reports it
  }
}

void require_known_recipe(const std::filesystem::path& run, const ModelRegistry& models) {
  Recipe unused;
  check_version_only(recipe_file(run),
                     [&](const auto& file) { read_recipe(file, unused, models); });
}

void require_known_checkpoint(const std::filesystem::path& run) {
  // The user's choice of io is not known yet, and pread works everywhere.
  check_version_only(checkpoint_file(run), [](const auto& file) {
    read_trained_graph(file, {.method = IoMethod::kPread});
  });
}

// Throws for one of a later version.
bool is_sweep_record(const std::string& file) try {
  const RecordJson record = RecordJson::parse(std::ifstream(file));
  if (record.at("format") != kSweepFormat) return false;
  require_known_version(file, record.at("version"), kSweepVersion);
  return true;
} catch (const RecordJson::exception&) {
  return false;
}

}  // namespace

void require_known_run(const std::filesystem::path& run, const ModelRegistry& models) {
  require_known_recipe(run, models);
  require_known_checkpoint(run);
}

void require_known_sweep(const SweepFolder& folder, const ModelRegistry& models) {
  std::error_code absent;
  if (const std::string file = version_file(folder); std::filesystem::exists(file, absent)) {
    if (!is_sweep_record(file))
      throw InputError("{} is damaged, or not a sweep's; choose another folder", file);
  }
  for (const auto& run : std::filesystem::directory_iterator(folder.runs(), absent)) {
    require_known_recipe(run, models);
    // A sweep never opens the checkpoint of a finished run, and there may be thousands.
    if (!std::filesystem::exists(run.path() / "weights.pt", absent)) require_known_checkpoint(run);
  }
}

bool is_first_release_sweep(const SweepFolder& folder) {
  const RecordJson record =
      RecordJson::parse(std::ifstream(version_file(folder)), nullptr, /*allow_exceptions=*/false);
  return record.is_object() && !record.contains("data_rules");
}

// Shards may start at once, and the version is the first thing that each writes.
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

}  // namespace hindsight
