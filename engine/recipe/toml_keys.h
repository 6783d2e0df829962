#pragma once

// What recipe files and sweep files share.

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/engine/recipe/recipe.h>
#include <hindsight/engine/recipe/toml.h>

namespace hindsight {

/// The format's version, in recipes and sweep files. A run's folder has that of its recipe. A file
/// without the key has version 1.
inline constexpr std::string_view kTomlVersionKey = "format-version";
inline constexpr int kTomlVersion = 1;

/// `kind` is "recipe" or "sweep", and `example` a line of one. The version is checked, and left out
/// of the result. Throws InputError.
toml::table read_toml(const std::filesystem::path& file, std::string_view kind,
                      std::string_view example);

/// Calls `take` for each entry, with its name in hyphens. Refuses a name that comes twice, and adds
/// the file and the line to any InputError that lacks them.
void for_each_entry(const toml::table& section,
                    const std::function<void(const std::string&, const toml::node&)>& take);

/// A value as a flag would give it. Those in a section come as `name=value`, with the dotted `path`
/// that leads to them as the name.
std::string flag_text(const toml::node& node, const std::string& path = "");

}  // namespace hindsight
