#pragma once

#include <filesystem>
#include <string>

#include <hindsight/io/archive/seekable.h>
#include <hindsight/io/array.h>

namespace hindsight {

/// Reads the header of a .npy file, version 1 to 3. The array keeps the file open.
Array open_npy(const std::filesystem::path& path);
Array open_npy(const Seekable& file);

/// The bytes that a .npy file with this layout starts with.
std::string npy_header(const ArrayLayout& layout);

}  // namespace hindsight
