#include <sys/stat.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/opened_files.h>
#include <hindsight/io/files/file_stamps.h>

namespace hindsight {
namespace {

// A copy can keep the time of modification, but never the inode's time of change.
std::string stamp_of_file(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return "missing";
  return fmt::format("{} {} {}.{:09} {}.{:09}", status.st_size, status.st_ino,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace

void FileStamps::add(const std::filesystem::path& path) {
  OpenedFiles::note(path);
  files_.push_back({.path = std::filesystem::absolute(path), .stamp = stamp_of_file(path)});
}

std::string FileStamps::text() const {
  std::string text;
  for (const File& file : files_) {
    text += fmt::format("{} {}\n", file.path.filename().string(), file.stamp);
  }
  return text;
}

void FileStamps::require_unchanged() const {
  for (const File& file : files_) {
    if (stamp_of_file(file.path) == file.stamp) continue;
    throw InputError("{} changed while it was being read; try again once it is complete",
                     file.path.string());
  }
}

}  // namespace hindsight
