#include <algorithm>
#include <fstream>
#include <iterator>
#include <set>

#include <fmt/ranges.h>

#include <hindsight/core/edit_distance.h>
#include <hindsight/core/error.h>
#include <hindsight/engine/recipe/toml_keys.h>
#include <hindsight/io/disk/format_version.h>

namespace hindsight {
namespace {

class ErrorAtLine : public InputError {
 public:
  using InputError::InputError;
};

// Each dot of a key nests a section. toml++ limits only brackets, and recurses through both.
constexpr std::ptrdiff_t kMaxDots = 10'000;

std::ptrdiff_t count_dots(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return std::count(std::istreambuf_iterator<char>(stream), std::istreambuf_iterator<char>(), '.');
}

void take_version(const std::filesystem::path& file, toml::table& top) {
  const toml::node* entry = top.get(kTomlVersionKey);
  if (entry == nullptr) return;
  const int64_t version = entry->value_exact<int64_t>().value_or(0);
  if (version < 1) {
    throw ErrorAtLine("{}, line {}: {} must be a whole number from 1", file.string(),
                      entry->source().begin.line, kTomlVersionKey);
  }
  require_known_version(file.string(), version, kTomlVersion);
  top.erase(kTomlVersionKey);
}

}  // namespace

toml::table read_toml(const std::filesystem::path& file, std::string_view kind,
                      std::string_view example) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored)) {
    throw InputError("there is no {} file {}; check the path", kind, file.string());
  }
  if (count_dots(file) > kMaxDots) {
    throw InputError("{} has over {} dots, the limit for a {}, which is TOML such as `{}`",
                     file.string(), kMaxDots, kind, example);
  }
  toml::table top;
  try {
    top = toml::parse_file(file.string());
  } catch (const toml::parse_error& error) {
    throw ErrorAtLine("{}, line {}: {}; a {} is TOML in UTF-8, with lines such as `{}`",
                      file.string(), error.source().begin.line, error.description(), kind, example);
  }
  take_version(file, top);
  if (top.empty()) {
    throw InputError("{} sets nothing; a {} has lines such as `{}`", file.string(), kind, example);
  }
  return top;
}

void for_each_entry(const toml::table& section,
                    const std::function<void(const std::string&, const toml::node&)>& take) {
  std::set<std::string> seen;
  for (const auto& [written, value] : section) {
    std::string name(written.str());
    std::ranges::replace(name, '_', '-');
    try {
      if (!seen.insert(name).second) throw InputError("{} is given twice; keep one", name);
      take(name, value);
    } catch (const ErrorAtLine&) {
      throw;
    } catch (const InputError& error) {
      const toml::source_region& place = value.source();
      throw ErrorAtLine("{}, line {}: {}", place.path ? *place.path : "", place.begin.line,
                        error.what());
    }
  }
}

const RecipeKey& find_key(const std::vector<RecipeKey>& keys, const std::string& name) {
  const RecipeKey& nearest = *std::ranges::min_element(
      keys, {}, [&](const RecipeKey& key) { return edit_distance(name, key.name); });
  if (nearest.name == name) return nearest;
  throw InputError("there is no key '{}'; the nearest is '{}', and `train --help` lists all", name,
                   nearest.name);
}

// NOLINTNEXTLINE(misc-no-recursion): read_toml limits the depth
std::string flag_text(const toml::node& node, const std::string& path) {
  std::vector<std::string> items;
  if (const toml::table* section = node.as_table()) {
    for (const auto& [name, value] : *section) {
      items.push_back(flag_text(value, (path.empty() ? "" : path + ".") + std::string(name.str())));
    }
  } else if (const toml::array* array = node.as_array()) {
    for (const toml::node& value : *array) items.push_back(flag_text(value));
  } else {
    node.visit([&](const auto& value) {
      if constexpr (toml::is_number<decltype(value)> || toml::is_boolean<decltype(value)> ||
                    toml::is_string<decltype(value)>) {
        items.push_back(fmt::to_string(*value));
      } else {
        throw InputError("a recipe takes no dates or times");
      }
    });
  }
  const bool named = !path.empty() && !node.is_table();
  return fmt::format("{}{}", named ? path + "=" : "", fmt::join(items, ","));
}

}  // namespace hindsight
