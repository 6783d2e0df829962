#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/io/archive/byte_stream.h>
#include <hindsight/io/archive/seekable.h>

namespace hindsight {

struct ZipMember {
  enum class Kind : uint8_t { kFile, kFolder, kOther };  ///< Other: a link, a device or a pipe.
  enum class Method : uint8_t { kStored, kDeflated, kOther };

  std::string name;  ///< As the archive has it: it may be absolute or hold `..`.
  Kind kind = Kind::kFile;
  Method method = Method::kStored;
  int64_t size = 0;  ///< Its stream gives exactly this many bytes, or throws.
  int64_t stored_size = 0;
  uint32_t crc = 0;
  uint64_t index = 0;
};

/// Whether `path` is a regular file that starts as a zip archive does, whole or not.
bool is_zip_file(const std::filesystem::path& path);

/// A zip archive open for reading, from any thread. Copies and streams share the open file and keep
/// it open. Every failure is an InputError that names the archive.
class ZipArchive {
 public:
  /// Roughly what an open archive holds in RAM.
  static constexpr int64_t kBytesPerMember = 400;

  explicit ZipArchive(const std::filesystem::path& path);
  explicit ZipArchive(Seekable bytes);

  const std::string& name() const;
  int64_t stored_size() const;
  /// For messages: `archive.zip/member`.
  std::string name_of(const ZipMember& member) const;

  const std::vector<ZipMember>& members() const;
  /// Null if there is no such member.
  const ZipMember* find(std::string_view member) const;

  /// Any number of streams may be open at once. The limit on inflation is checked here.
  std::unique_ptr<ByteStream> open(const ZipMember& member) const;
  /// Only for a member that is stored or deflated.
  Seekable open_seekable(const ZipMember& member, const Reporter& reporter) const;

 private:
  struct Shared;
  class OpenMember;
  class MemberStream;
  std::shared_ptr<Shared> shared_;
};

}  // namespace hindsight
