#pragma once

#include <filesystem>
#include <functional>

#include <hindsight/io/load.h>
#include <hindsight/io/table.h>

namespace hindsight::table {

/// Opens a text file as the edge list or the node table that the caller expects.
using OpenText = std::function<Table(const std::filesystem::path& file)>;

/// Whether `path` holds one table in another form than one text file.
bool is_table_path(const std::filesystem::path& path);

/// The table at `path`, in any form. Throws InputError.
Table open_table(const std::filesystem::path& path, const OpenText& open_text,
                 const LoadOptions& options);

}  // namespace hindsight::table
