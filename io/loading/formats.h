#pragma once

#include <functional>
#include <string>

#include <hindsight/io/source/source.h>

namespace hindsight {

using SourceReader = std::function<Source(const LoadOptions& options)>;

/// Throws InputError unless `source` is an existing path or the name of a dataset.
void require_source(const std::string& source);

/// Reads a path in the first format that recognises it, or else the dataset of that name.
Source read_source(const std::string& source, const LoadOptions& options);

/// Whether a new file at `relative` within the source `folder` would become part of its data.
bool would_be_read(const std::filesystem::path& folder, const std::filesystem::path& relative);

/// open_source for what no path names, such as arrays in another program's memory.
GraphSource open_source(const SourceReader& read, const LoadOptions& options);

}  // namespace hindsight
