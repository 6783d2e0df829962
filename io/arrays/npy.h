#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <hindsight/io/archive/seekable.h>
#include <hindsight/io/arrays/array.h>

namespace hindsight {

struct NpyHeader {
  ArrayLayout layout;
  int64_t data_start = 0;
};

/// Of a .npy file, version 1 to 3.
NpyHeader read_npy_header(const Seekable& file);

/// Reads the header. The array keeps the file open.
Array open_npy(const std::filesystem::path& path);
Array open_npy(const Seekable& file);

/// A vector of NumPy's fixed-width strings, as UTF-8. Nothing if the file holds anything else,
/// invalid text, or over 16 MiB.
std::optional<std::vector<std::string>> read_npy_strings(const Seekable& file);

/// The bytes that a .npy file with this layout starts with.
std::string npy_header(const ArrayLayout& layout);

}  // namespace hindsight
