#pragma once

#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/arrays/array_set.h>
#include <hindsight/io/source/source.h>

namespace hindsight::layouts {

/// The files of a benchmark, in a folder or still in their zip archive, by their relative paths.
class FileTree {
 public:
  /// The tree that has one of the files `markers`, if `path` is such a folder or archive, the
  /// folder above `raw/` or above a lone folder, or that file itself.
  static std::optional<FileTree> holding(const std::filesystem::path& path,
                                         std::initializer_list<std::string> markers);

  /// The path that the user gave.
  const std::string& name() const { return name_; }
  bool has(const std::string& file) const;
  std::set<std::string> folders_in(const std::string& folder) const;

  // Each throws InputError if the file is not there.
  std::unique_ptr<ByteStream> stream(const std::string& file) const;  ///< Inflated if it is gzip.
  Seekable seekable(const std::string& file, const Reporter& reporter) const;
  Array npy(const std::string& file, const Reporter& reporter) const;
  ArraySet npz(const std::string& file, const Reporter& reporter) const;

  /// Starts a Source with its name, origin and stamps. `layout` tells its origin from those of
  /// other sources in this tree, and `files` are those that its edges and features will be read
  /// from.
  Source start_source(const std::string& layout, std::initializer_list<std::string> files) const;

 private:
  FileTree() = default;
  const ZipMember& member(const std::string& file) const;

  std::string name_;
  std::filesystem::path path_;  // The folder or the archive.
  std::optional<ZipArchive> archive_;
  std::string prefix_;  // Of the archive's members.
  FileStamps archive_stamp_;
};

/// The tree that was recognised at `path`. Throws InputError if it has gone since.
FileTree found_tree(std::optional<FileTree> tree, const std::filesystem::path& path);

}  // namespace hindsight::layouts
