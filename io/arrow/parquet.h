#pragma once

#include <filesystem>
#include <optional>

#include <hindsight/io/arrow/arrow_table.h>

namespace hindsight::columnar {

/// Whether it is a file that is named or marked as Parquet, even if it is damaged.
bool is_parquet(const std::filesystem::path& path);

/// Throws InputError if the file is damaged, or if this build cannot read Parquet.
table::Table parquet_table(const std::filesystem::path& file);

/// Gives nothing if it cannot read Parquet at all.
using ParquetReader = std::optional<ArrowSource> (*)(const std::filesystem::path& file);

/// For a process that may have an Arrow library of its own, as Python has in PyArrow, and so should
/// not load another. Call it before any thread reads a table.
void prefer_parquet_reader(ParquetReader reader);

}  // namespace hindsight::columnar
