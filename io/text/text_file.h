#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <hindsight/core/reporter.h>
#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

/// Without a name it is absent, and without an encoding it is UTF-8.
struct TextFile {
  std::string name;
  std::string encoding;

  explicit operator bool() const { return !name.empty(); }

  std::unique_ptr<ByteStream> open() const;
  /// Opens it for a pass that reports its progress.
  std::unique_ptr<ByteStream> read(const Reporter& reporter) const;
  /// The first kilobyte.
  std::string beginning() const;
};

/// In lower case, with its dot, and passing over `.gz`.
std::string extension_of(std::string_view file);

}  // namespace hindsight::text
