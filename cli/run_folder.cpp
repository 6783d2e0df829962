#include <algorithm>
#include <array>
#include <fstream>
#include <utility>

#include <hindsight/cli/protected_files.h>
#include <hindsight/cli/run_folder.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/engine/methods/training_method.h>
#include <hindsight/io/disk/format_version.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/stored/manifest.h>
#include <hindsight/report/report.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

// So that the recipe works from any folder.
Recipe with_absolute_paths(Recipe recipe) {
  for (std::string* source :
       {&recipe.data.val_data, &recipe.data.test_data, &recipe.data.tables.edges,
        &recipe.data.tables.features, &recipe.data.tables.labels}) {
    if (fs::exists(*source)) *source = fs::canonical(*source).string();
  }
  for (fs::path* folder : {&recipe.train.storage.disk.scratch, &recipe.data.root}) {
    if (!folder->empty()) *folder = fs::absolute(*folder);
  }
  return recipe;
}

Json read_provenance(const fs::path& run) {
  return Json::parse(std::ifstream(provenance_file(run)), nullptr, /*allow_exceptions=*/false);
}

// Users write recipes too, so only the files that nobody else writes can tell.
bool is_run(const fs::path& folder) {
  const Json facts = read_provenance(folder);
  if (facts.contains("revision") && facts.contains("libtorch") && facts.contains("split_seed"))
    return true;
  try {
    read_trained_graph(checkpoint_file(folder), {.method = IoMethod::kPread});
    return fs::exists(recipe_file(folder));
  } catch (const InputError&) {
    return false;
  }
}

// The checkpoint's fingerprint then tells whether the new place holds the same data.
bool has_moved(const std::string& before, const std::string& now) {
  std::error_code ignored;
  return fs::path(before).is_absolute() && !fs::exists(before, ignored) && fs::exists(now, ignored);
}

bool leaves_the_choice_open(const RecipeKey& key, const std::string& value) {
  return value == "auto" || (value == "0" && (key.name == "parts" || key.name == "batch-size" ||
                                              key.name == "eval-clusters"));
}

}  // namespace

void require_known_run(const fs::path& run, const ModelRegistry& models, bool with_checkpoint) {
  const auto check_version = [](const fs::path& file, const auto& read) {
    std::error_code ignored;
    try {
      if (fs::is_regular_file(file, ignored)) read(file);
    } catch (const LaterVersionError&) {
      throw;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its real reader reports it
    }
  };
  Recipe unused;
  check_version(recipe_file(run), [&](const fs::path& file) { read_recipe(file, unused, models); });
  if (!with_checkpoint) return;
  // The user's choice of io is not known yet, and pread works everywhere.
  check_version(checkpoint_file(run), [](const fs::path& file) {
    read_trained_graph(file, {.method = IoMethod::kPread});
  });
}

Recipe recorded_recipe(const fs::path& run, const ModelRegistry& models, const Ranks& ranks,
                       const std::function<void(Recipe&)>& set_by_user) {
  require_known_run(run, models);
  Recipe recorded;
  if (fs::exists(recipe_file(run))) read_recipe(recipe_file(run), recorded, models);
  Recipe asked = recorded;
  set_by_user(asked);
  StorageOptions& storage = recorded.train.storage;
  const Json facts = read_provenance(run);
  const bool other_ranks = facts.contains("ranks") && facts["ranks"] != ranks.size();
  if (other_ranks) {
    recorded.train.threads = 0;
    if (recorded.device.starts_with("cuda")) recorded.device = "cuda";
  }
  if (other_ranks || asked.train.storage.memory != storage.memory) {
    recorded.train.history.place = recorded.train.embedding.place = Place::kAuto;
    storage.feature_store = storage.edge_store = HostPlace::kAuto;
    storage.cache_size.reset();
  }
  return recorded;
}

std::string recorded_data(const fs::path& run) {
  const Json facts = read_provenance(run);
  return facts.contains("data") && facts["data"].is_string() ? facts["data"].get<std::string>()
                                                             : "";
}

RunFolder::RunFolder(fs::path folder, bool resume, ModelRegistry models, Ranks ranks)
    : folder_(std::move(folder)),
      resume_(resume),
      models_(std::move(models)),
      ranks_(std::move(ranks)) {
  if (!folder_.empty() && ranks_.first()) claim();
  ranks_.together().barrier();
}

void RunFolder::require_usable() const {
  if (holds_only_drafts(folder_)) return;
  const bool has_run = is_run(folder_);
  if (has_run && resume_) return;
  throw InputError("{} exists and is not an empty folder{}", folder_.string(),
                   has_run ? "; add --resume to go on with its run, or choose another name"
                           : " or a run; remove it or choose another name");
}

void RunFolder::claim() {
  // Not even the lock is written into a folder that is someone else's.
  std::error_code error;
  if (fs::exists(folder_, error)) require_usable();
  fs::create_directories(folder_, error);
  if (error) throw InputError("cannot write {}: {}", folder_.string(), error.message());
  if (!lock_.emplace(folder_ / ".hindsight-run.lock").held())
    throw InputError("another process is training in {}; stop it first", folder_.string());
  require_usable();  // Another run may have come and gone meanwhile.
  remove_abandoned_drafts(folder_);
  std::ifstream metrics(metrics_file(folder_));
  for (std::string text; std::getline(metrics, text);) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (line.contains("epoch") && line["epoch"].is_number_integer())
      epoch_lines_.emplace_back(line["epoch"], text);
  }
}

Recipe RunFolder::recipe(const std::function<void(Recipe&)>& set_by_user) const {
  if (folder_.empty()) {
    Recipe recipe{.train = {.resume = resume_}};
    set_by_user(recipe);
    return recipe;
  }
  const Recipe recorded = recorded_recipe(folder_, models_, ranks_, set_by_user);
  Recipe recipe = recorded;
  set_by_user(recipe);
  recipe.train.resume = resume_;
  recipe.train.checkpoint = checkpoint_file(folder_);
  if (!fs::exists(recipe.train.checkpoint)) return recipe;  // It starts afresh.

  recipe = with_absolute_paths(std::move(recipe));
  // What a method makes of its options is recorded, and not what was asked for.
  const int layers = static_cast<int>(recorded.train.sampling.fanout.size());
  recipe.train =
      method_named(recorded.train.method).with_defaults(recipe.train, {.layers = layers});
  for (const RecipeKey& key : recipe_keys(models_)) {
    const std::string before = key.get(recorded);
    const std::string now = key.get(recipe);
    if (now == before || key.name == "epochs" || is_circumstantial(key.name)) continue;
    // Release 0.1 told UTF-16 from a byte order mark, and so recorded no encoding.
    if (key.name == "encoding" && before.empty()) continue;
    if (names_a_file(key.name) && has_moved(before, now)) continue;
    if (!leaves_the_choice_open(key, now)) {
      throw InputError(
          "the run in {} has {} = {}, so it cannot resume with {}; leave that out, or start a new "
          "run",
          folder_.string(), key.name, before.empty() ? "none" : before, now);
    }
    key.set(recipe, before);
  }
  return recipe;
}

void RunFolder::save_recipe(Recipe recipe, IoMethod asked_io) const {
  recipe.train.storage.disk.method = asked_io;
  const std::string text = to_toml(with_absolute_paths(std::move(recipe)), models_);
  write(recipe_file("").string(), [&](std::ostream& out) { out << text; });
}

void RunFolder::save_inputs(const std::set<fs::path>& opened) const {
  write(inputs_file("").string(), [&](std::ostream& out) {
    out << with_inputs(folder_, opened).dump(1, ' ', false, Json::error_handler_t::replace) << '\n';
  });
}

void RunFolder::save_provenance(Json facts, const DiskOptions& disk) const {
  if (!writes()) return;
  if (fs::exists(checkpoint_file(folder_))) {
    const TrainedGraph trained = read_trained_graph(checkpoint_file(folder_), disk);
    facts["data_checksum"] = hash_text(trained.checksum + facts.value("labels_checksum", ""));
    facts["data_fingerprint"] = trained.fingerprint;
    Json earlier = read_provenance(folder_);
    const auto differs = [&](const char* key) { return earlier[key] != facts[key]; };
    if (earlier.is_object() && std::ranges::any_of(std::array{"revision", "libtorch", "cpu", "simd",
                                                              "threads", "ranks", "device"},
                                                   differs)) {
      facts["resumed_from"] = earlier;
    } else if (earlier.contains("resumed_from")) {
      facts["resumed_from"] = earlier["resumed_from"];
    }
  }
  write(provenance_file("").string(), [&](std::ostream& out) {
    out << facts.dump(1, ' ', false, Json::error_handler_t::replace) << '\n';
  });
}

void RunFolder::save_report(const Recipe& recipe, const std::string& data) const {
  std::optional<RunRecord> run = writes() ? read_run(folder_) : std::nullopt;
  if (!run) return;
  const TrialResult trial{.state = TrialResult::State::kDone, .run = std::move(*run)};
  const StudyResult study{
      recipe.model.name, data, {{.published = recipe.published, .trials = {trial}}}};
  const std::string page = html_report({fmt::format("{} on {}", recipe.model.name, data), {study}});
  write("report.html", [&](std::ostream& out) { out << page; });
}

void RunFolder::add_metrics(const Json& line) {
  if (!writes()) return;
  const bool summary = !line.contains("epoch");
  const int64_t epoch = summary ? INT64_MAX : line["epoch"].get<int64_t>();
  std::erase_if(epoch_lines_, [&](const auto& earlier) { return earlier.first >= epoch; });
  epoch_lines_.emplace_back(epoch, json_line(line));
  write(metrics_file("").string(), [&](std::ostream& out) {
    for (const auto& [number, text] : epoch_lines_) out << text << '\n';
  });
}

void RunFolder::write(const std::string& name,
                      const std::function<void(std::ostream&)>& fill) const {
  if (writes()) write_file_atomically(folder_ / name, fill);
}

}  // namespace hindsight
