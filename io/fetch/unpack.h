#pragma once

#include <filesystem>
#include <string_view>

#include <hindsight/core/reporter.h>

namespace hindsight::fetch {

/// Whether a member of this name, if no member is a link, lands inside the archive's folder.
bool stays_inside(std::string_view member_name);

/// Makes `folder` appear with all members of `zip`, or not at all. Throws InputError before
/// anything is written for a link, a name that leads outside, or more than the disk can hold.
void unpack_zip(const std::filesystem::path& zip, const std::filesystem::path& folder,
                const Reporter& reporter);

}  // namespace hindsight::fetch
