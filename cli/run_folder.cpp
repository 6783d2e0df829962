#include <fstream>
#include <set>
#include <utility>

#include <hindsight/cli/run_folder.h>
#include <hindsight/core/error.h>
#include <hindsight/io/atomic_file.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMetricsName = "metrics.jsonl";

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

// How long a run goes on, on what, and where its bytes live.
bool may_change_on_resume(const std::string& key) {
  static const std::set<std::string> keys{
      "epochs",        "checkpoint-every", "device",        "threads",         "history",
      "transfers",     "pool-size",        "buffer-size",   "prefetch",        "memory",
      "feature-store", "topology-store",   "cache-policy",  "cache-size",      "io",
      "scratch",       "cache-partition",  "history-error", "embedding-store", "root",
      "mirror"};
  return keys.contains(key);
}

bool leaves_the_choice_open(const RecipeKey& key, const std::string& value) {
  return value == "auto" || (value == "0" && (key.name == "parts" || key.name == "batch-size"));
}

}  // namespace

fs::path recipe_file(const fs::path& run) { return run / "recipe.toml"; }
fs::path checkpoint_file(const fs::path& run) { return run / "checkpoint"; }

Recipe recorded_recipe(const fs::path& run, const ModelRegistry& models,
                       const std::function<void(Recipe&)>& set_by_user) {
  Recipe recorded;
  if (fs::exists(recipe_file(run))) read_recipe(recipe_file(run), recorded, models);
  Recipe asked = recorded;
  set_by_user(asked);
  StorageOptions& storage = recorded.train.storage;
  if (asked.train.storage.memory != storage.memory) {
    recorded.train.history.place = recorded.train.embedding.place = HistoryPlace::kAuto;
    storage.features = storage.topology = Place::kAuto;
    storage.cache_size.reset();
  }
  return recorded;
}

RunFolder::RunFolder(fs::path folder, bool resume, ModelRegistry models)
    : folder_(std::move(folder)), resume_(resume), models_(std::move(models)) {
  if (folder_.empty()) return;
  std::error_code ignored;
  // A folder that is there is kept, since another run may hold the lock on it.
  if (!fs::is_directory(folder_, ignored)) write_folder_atomically(folder_, [](const fs::path&) {});
  lock_ = FileLock::try_lock(folder_);
  if (!lock_)
    throw InputError("another process is training in {}; stop it first", folder_.string());
  remove_abandoned_drafts(folder_);
  const bool has_run = fs::exists(recipe_file(folder_));
  if (!fs::is_empty(folder_) && !(has_run && resume)) {
    throw InputError("{} exists and is not an empty folder; {}", folder_.string(),
                     has_run ? "add --resume to go on with its run, or choose another name"
                             : "remove it or choose another name");
  }
  std::ifstream metrics(folder_ / kMetricsName);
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
  const Recipe recorded = recorded_recipe(folder_, models_, set_by_user);
  Recipe recipe = recorded;
  set_by_user(recipe);
  recipe.train.resume = resume_;
  recipe.train.checkpoint = checkpoint_file(folder_);
  if (!fs::exists(recipe.train.checkpoint)) return recipe;  // It starts afresh.

  recipe = with_absolute_paths(std::move(recipe));
  // These are recorded as 1, whatever was asked for.
  if (recorded.train.method == Method::kFull) recipe.train.parts = recipe.train.batch_size = 1;
  for (const RecipeKey& key : recipe_keys(models_)) {
    const std::string before = key.get(recorded);
    const std::string now = key.get(recipe);
    if (now == before || may_change_on_resume(key.name)) continue;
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

void RunFolder::add_metrics(const Json& line) {
  if (folder_.empty()) return;
  const bool summary = !line.contains("epoch");
  const int64_t epoch = summary ? INT64_MAX : line["epoch"].get<int64_t>();
  std::erase_if(epoch_lines_, [&](const auto& earlier) { return earlier.first >= epoch; });
  epoch_lines_.emplace_back(epoch, json_line(line));
  write(kMetricsName, [&](std::ostream& out) {
    for (const auto& [number, text] : epoch_lines_) out << text << '\n';
  });
}

void RunFolder::write(const std::string& name,
                      const std::function<void(std::ostream&)>& fill) const {
  if (!folder_.empty()) write_file_atomically(folder_ / name, fill);
}

}  // namespace hindsight
