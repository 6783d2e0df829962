#pragma once

#include <filesystem>
#include <string_view>

#include <hindsight/io/load.h>

namespace hindsight::fetch {

/// The path to read the published dataset `name` from. What `options.root` lacks of it is
/// downloaded and unpacked, by one process at a time; if nothing is missing, nothing is written.
/// Throws InputError for an unknown name, and with the files to bring by hand if a download fails.
std::filesystem::path fetch_dataset(std::string_view name, const LoadOptions& options);

}  // namespace hindsight::fetch
