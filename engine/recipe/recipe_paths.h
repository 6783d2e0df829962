#pragma once

#include <filesystem>
#include <string>

namespace hindsight {

/// Whether a recipe key's value may be the path of data.
bool names_a_file(const std::string& key);

/// `path` as seen from `folder`, if it exists there. Anything else may be a dataset's name.
std::string beside(const std::filesystem::path& folder, const std::string& path);

/// The file `name` as seen from `folder`, or if there is none, the ready recipe of that name.
std::filesystem::path find_recipe(const std::string& name,
                                  const std::filesystem::path& folder = {});

}  // namespace hindsight
