#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <hindsight/io/source/source.h>
#include <hindsight/io/table.h>

namespace hindsight::table {

/// Tables that no path names. Each takes the place of the file that would have its part.
struct GivenTables {
  std::optional<Table> edges;
  std::optional<Table> features;  ///< A node table, which may hold the labels too.
  std::optional<Table> labels;
};

/// Reads a graph from the given tables, and its other parts from the files that `options.tables`
/// or `source` name. `source` is a folder, an edge list or empty. Throws InputError.
Source read_tables(const std::filesystem::path& source, const GivenTables& given,
                   const LoadOptions& options);

}  // namespace hindsight::table
