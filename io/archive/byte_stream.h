#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace hindsight {

/// Bytes that are read once, from first to last, by one thread at a time. Every failure, such as a
/// cut or a wrong checksum, is an InputError that names the stream.
class ByteStream {
 public:
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  /// For messages: a path, or `archive.zip/member`.
  const std::string& name() const { return name_; }

  /// Fills `out` and returns its size, or less at the end, by when checksums have been checked.
  size_t read(std::span<std::byte> out);
  /// The next `bytes` bytes, or all that are left, which the next read then gets too.
  std::string_view peek(size_t bytes);
  /// All that is left. Throws InputError if that is more than `most_bytes`.
  std::string read_all(int64_t most_bytes);

  /// The room that the stream takes on disk and roughly how much of it has been read, for progress.
  virtual int64_t stored_size() const = 0;
  virtual int64_t stored_position() const = 0;

 protected:
  explicit ByteStream(std::string name) : name_(std::move(name)) {}

 private:
  /// Reads into `out`, which is not empty, and returns how much: 0 only at the end and after it.
  virtual size_t read_some(std::span<std::byte> out) = 0;
  size_t fill(std::span<std::byte> out);

  std::string name_;
  std::string peeked_;
};

/// Opens the same bytes afresh on each call, for a reader that makes several passes.
using StreamOpener = std::function<std::unique_ptr<ByteStream>()>;

/// A file's bytes as they are.
std::unique_ptr<ByteStream> open_plain_file(const std::filesystem::path& path);

/// What `stream` inflates to if its content is gzip, of one part or several; otherwise itself.
std::unique_ptr<ByteStream> gunzip_if_needed(std::unique_ptr<ByteStream> stream);

/// A file's content, inflated if it is gzip.
std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path);

/// Compressed data may inflate to the allowance plus this many times its size on disk. Only
/// gigabytes of one repeated byte, or archives within archives, go beyond that.
inline constexpr int64_t kMostInflation = 1000;
inline constexpr int64_t kInflationAllowance = int64_t{64} << 20;

int64_t most_inflated_size(int64_t stored);

/// Throws InputError if `stored` bytes may not inflate to `inflated` bytes.
void require_plausible_inflation(std::string_view name, int64_t stored, int64_t inflated);

}  // namespace hindsight
