#include <set>

#include <hindsight/engine/recipe/recipe_paths.h>

namespace hindsight {

bool names_a_file(const std::string& key) {
  return std::set<std::string>{"val-data", "test-data", "edges", "features", "labels"}.contains(
      key);
}

std::string beside(const std::filesystem::path& folder, const std::string& path) {
  std::error_code absent;
  const std::filesystem::path found = std::filesystem::canonical(folder / path, absent);
  return path.empty() || absent ? path : found.string();
}

std::filesystem::path find_recipe(const std::string& name, const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::error_code absent;
  fs::path given = folder / name;
  if (fs::exists(given, absent) && !fs::is_directory(given, absent)) return given;
  // The ready ones lie near the program: in an installation, the Python package or the checkout.
  const fs::path programs = fs::read_symlink("/proc/self/exe", absent).parent_path();
  for (const char* recipes : {"../share/hindsight/recipes", "../recipes", "../../../recipes"}) {
    fs::path ready = programs / recipes / (name + ".toml");
    if (fs::is_regular_file(ready, absent)) return ready;
  }
  return given;
}

}  // namespace hindsight
