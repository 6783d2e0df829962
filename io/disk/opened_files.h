#pragma once

#include <filesystem>
#include <set>

namespace hindsight {

/// Collects the files that readers open, on any thread, for as long as it lives.
class OpenedFiles {
 public:
  OpenedFiles();
  OpenedFiles(const OpenedFiles&) = delete;
  OpenedFiles& operator=(const OpenedFiles&) = delete;
  ~OpenedFiles();

  /// Absolute, and with their links as the readers named them.
  std::set<std::filesystem::path> paths() const;

  /// For whatever opens a file of data, or is going to.
  static void note(const std::filesystem::path& path);

 private:
  std::set<std::filesystem::path> paths_;
};

}  // namespace hindsight
