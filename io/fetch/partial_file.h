#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include <hindsight/io/disk/descriptor.h>

namespace hindsight::fetch {

/// Tells one state of a file on a server from another.
struct Edition {
  int64_t bytes = 0;    ///< 0 if the server did not say.
  std::string version;  ///< Its ETag or date, if it has one.

  bool resumable() const { return bytes > 0 && !version.empty(); }
  bool operator==(const Edition&) const = default;
};

/// Reads the record of a partial file. What is damaged gives an edition that is not resumable.
Edition parse_edition(std::string_view record);

/// The start of a download, in `FILE.partial`, and the edition that it is the start of, in
/// `FILE.partial.edition`. Both outlive the object if they can be resumed. Only one object may
/// exist for a file, among all processes. Throws Error if writing fails.
class PartialFile {
 public:
  explicit PartialFile(std::filesystem::path whole);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  const std::filesystem::path& path() const { return path_; }
  const Edition& edition() const { return edition_; }
  int64_t size() const { return size_; }

  void discard();
  /// Discards what is there.
  void begin(Edition edition);
  void append(std::string_view bytes);
  /// Gives the file its real name.
  void publish();

 private:
  [[noreturn]] void fail(int cause) const;
  void open_for_appending();

  std::filesystem::path whole_;
  std::filesystem::path path_;
  std::filesystem::path record_;
  disk_io::Descriptor file_;
  Edition edition_;
  int64_t size_ = 0;
};

}  // namespace hindsight::fetch
