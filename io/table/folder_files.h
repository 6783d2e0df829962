#pragma once

#include <filesystem>
#include <vector>

namespace hindsight::table {

/// The files of a folder, by the part that their names give them.
struct FolderFiles {
  std::vector<std::filesystem::path> edges;
  std::vector<std::filesystem::path> features;
  std::vector<std::filesystem::path> labels;
  std::vector<std::filesystem::path> nodes;  ///< Named after the nodes, with no part left for them.
  std::vector<std::filesystem::path> all;    ///< But for hidden files, licences and READMEs.
};

FolderFiles find_folder_files(const std::filesystem::path& folder);

}  // namespace hindsight::table
