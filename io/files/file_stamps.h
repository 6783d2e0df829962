#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hindsight {

/// The state of some files, told without reading them: name, size, inode and times of change.
class FileStamps {
 public:
  /// Call it before opening the file, so that no later change goes unseen.
  void add(const std::filesystem::path& path);

  std::string text() const;

  /// Throws InputError if a file has changed since it was added.
  void require_unchanged() const;

 private:
  struct File {
    std::filesystem::path path;
    std::string stamp;
  };
  std::vector<File> files_;
};

}  // namespace hindsight
