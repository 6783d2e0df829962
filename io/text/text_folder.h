#pragma once

#include <filesystem>
#include <vector>

namespace hindsight::text {

/// The files of a folder, by the part that their names give them.
struct FolderFiles {
  std::vector<std::filesystem::path> edges;
  std::vector<std::filesystem::path> features;
  std::vector<std::filesystem::path> labels;
  std::vector<std::filesystem::path> others;  ///< Tables and JSON files with no plain part.
};

FolderFiles find_folder_files(const std::filesystem::path& folder);

}  // namespace hindsight::text
