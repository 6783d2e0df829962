#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include <hindsight/io/load.h>
#include <hindsight/io/table.h>

namespace hindsight::table {

/// The files of a folder, by the part that their names give them.
struct FolderFiles {
  std::vector<std::filesystem::path> edges;
  std::vector<std::filesystem::path> features;
  std::vector<std::filesystem::path> labels;
  std::vector<std::filesystem::path>
      nodes;                               ///< Named after the nodes; they may be in the above too.
  std::vector<std::filesystem::path> all;  ///< But for hidden files, licences and READMEs.
};

FolderFiles find_folder_files(const std::filesystem::path& folder);

/// Whether a table of that name would have a part in its folder's graph.
bool is_named_as_a_part(const std::filesystem::path& path);

/// Opens a text file as the edge list or the node table that the caller expects.
using OpenText = std::function<Table(const std::filesystem::path& file)>;

/// Whether `path` holds one table in another form than one text file.
bool is_table_path(const std::filesystem::path& path);

/// The table at `path`, in any form. Throws InputError.
Table open_table(const std::filesystem::path& path, const OpenText& open_text,
                 const LoadOptions& options);

}  // namespace hindsight::table
