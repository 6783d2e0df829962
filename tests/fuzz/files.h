#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

// A fuzzer's input is one string, but a dataset is many files that must agree.

namespace hindsight::fuzz {

/// Contents by relative path. `a.npz!x.npy` is a member of the zip archive `a.npz`.
using Files = std::map<std::string, std::string>;

/// Each file follows a line `#file NAME`.
std::string bundled(const Files& files);
/// Takes any bytes. It leaves out the files whose names could lead out of a folder.
Files unbundled(std::string_view bytes);

/// A file or folder, with gzip inflated and archives opened, so that mutations get past checksums.
Files files_at(const std::filesystem::path& path);
/// Writes the files and packs the archives. Returns false if a file is in the way of another.
bool lay_out(const Files& files, const std::filesystem::path& folder);

}  // namespace hindsight::fuzz
