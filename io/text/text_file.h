#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <hindsight/core/reporter.h>
#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

/// A text that can be read several times. Without `open` it is absent.
struct TextFile {
  std::string name;
  StreamOpener open;

  explicit operator bool() const { return static_cast<bool>(open); }

  /// Opens it for a pass that reports its progress.
  std::unique_ptr<ByteStream> read(const Reporter& reporter) const;
  /// The first kilobyte.
  std::string beginning() const;
};

/// Absent if `path` is empty. Without an `encoding` it is UTF-8.
TextFile text_file(const std::filesystem::path& path, const std::string& encoding = "");

/// In lower case, with its dot, and passing over `.gz`.
std::string extension_of(std::string_view file);

}  // namespace hindsight::text
