#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/tests/io/archive/test_archives.h>
#include <hindsight/tests/io/test_files.h>

namespace hindsight::test {

using Members = std::map<std::string, std::string>;

inline std::filesystem::path layout_fixture(const std::string& name) {
  return std::filesystem::path(HINDSIGHT_SOURCE_DIR) / "tests/io/layouts/fixtures" / name;
}

inline Members members_of(const std::filesystem::path& zip) {
  const ZipArchive archive(zip);
  Members members;
  for (const ZipMember& member : archive.members()) {
    members[member.name] = archive.open(member)->read_all(member.size);
  }
  return members;
}

/// A scratch copy of a fixture, to alter.
class FixtureCopy {
 public:
  explicit FixtureCopy(const std::string& name) : path_(scratch_ / name) {
    std::filesystem::create_directories(path_.parent_path());
    std::filesystem::copy(layout_fixture(name), path_, std::filesystem::copy_options::recursive);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path above() const { return scratch_.path(); }

  /// `file` is empty for a fixture that is one file.
  std::filesystem::path at(const std::string& file) const {
    return file.empty() ? path_ : path_ / file;
  }

  void replace_member(const std::string& file, const std::string& member,
                      const std::string& bytes) const {
    Members members = members_of(at(file));
    members[member] = bytes;
    write_zip(at(file), members, ZIP_CM_STORE);
  }

 private:
  ScratchFolder scratch_;
  std::filesystem::path path_;
};

}  // namespace hindsight::test
