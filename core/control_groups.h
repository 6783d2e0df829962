#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hindsight {

struct ControlGroup {
  std::filesystem::path folder;  ///< It need not exist, and then sets no limit.
  int version = 2;
};

/// The groups around this process that may limit its `resource`, such as "memory" or "cpu". `root`
/// stands for "/".
std::vector<ControlGroup> control_groups(const std::filesystem::path& root,
                                         const std::string& resource);

/// The number that a group's file starts with. Empty for a missing file, and for "max".
std::optional<int64_t> number_in_file(const std::filesystem::path& path);

}  // namespace hindsight
