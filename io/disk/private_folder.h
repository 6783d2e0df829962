#pragma once

#include <filesystem>
#include <system_error>

// These do not restrict anything if HINDSIGHT_CACHE_SHARED is 1.

namespace hindsight {

/// Takes all rights to `path` from its group and from others, if this user may do that.
void make_private(const std::filesystem::path& path);

/// Makes `folder` and its parents. The folder is private if it is new, and else is left as it is.
std::error_code create_private_folder(const std::filesystem::path& folder);

}  // namespace hindsight
