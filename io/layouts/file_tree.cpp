#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/layouts/file_tree.h>

namespace hindsight::layouts {
namespace {

namespace fs = std::filesystem;

// What unpacking an archive leaves: one folder, perhaps beside hidden files.
std::optional<fs::path> lone_folder_in(const fs::path& folder) {
  std::optional<fs::path> lone;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (entry.filename().string().starts_with('.')) continue;
    if (lone || !fs::is_directory(entry)) return std::nullopt;
    lone = entry;
  }
  return lone;
}

std::optional<fs::path> folder_holding(const fs::path& path, const fs::path& marker) {
  std::vector<fs::path> candidates;
  if (fs::is_directory(path)) {
    candidates = {path, path / "raw", lone_folder_in(path).value_or(path)};
  } else if (path.filename() == marker) {
    candidates = {fs::absolute(path).parent_path()};
  }
  for (const fs::path& folder : candidates) {
    std::error_code unreadable;
    if (fs::exists(folder / marker, unreadable)) return folder;
  }
  return std::nullopt;
}

std::optional<std::string> prefix_holding(const ZipArchive& archive, const std::string& marker) {
  std::set<std::string> prefixes;
  for (const ZipMember& member : archive.members()) {
    if (member.name != marker && !member.name.ends_with("/" + marker)) continue;
    prefixes.insert(member.name.substr(0, member.name.size() - marker.size()));
  }
  if (prefixes.size() > 1) {
    throw InputError("{} holds {} datasets; unpack it and name one of its folders", archive.name(),
                     prefixes.size());
  }
  return prefixes.empty() ? std::nullopt : std::optional(*prefixes.begin());
}

}  // namespace

std::optional<FileTree> FileTree::holding(const fs::path& path,
                                          std::initializer_list<std::string> markers) {
  FileTree tree;
  tree.name_ = path.string();
  for (const std::string& marker : markers) {
    const std::optional<fs::path> folder = folder_holding(path, marker);
    if (!folder) continue;
    tree.path_ = *folder;
    return tree;
  }
  if (!is_zip_file(path)) return std::nullopt;
  tree.path_ = path;
  tree.archive_stamp_.add(path);
  const ZipArchive& archive = tree.archive_.emplace(path);
  for (const std::string& marker : markers) {
    const std::optional<std::string> prefix = prefix_holding(archive, marker);
    if (!prefix) continue;
    tree.prefix_ = *prefix;
    return tree;
  }
  return std::nullopt;
}

bool FileTree::has(const std::string& file) const {
  return archive_ ? archive_->find(prefix_ + file) != nullptr : fs::exists(path_ / file);
}

std::set<std::string> FileTree::folders_in(const std::string& folder) const {
  std::set<std::string> names;
  if (archive_) {
    const std::string start = prefix_ + folder + "/";
    for (const ZipMember& inner : archive_->members()) {
      const size_t end = inner.name.find('/', start.size());
      if (!inner.name.starts_with(start) || end == std::string::npos) continue;
      names.insert(inner.name.substr(start.size(), end - start.size()));
    }
  } else if (fs::is_directory(path_ / folder)) {
    for (const fs::path& entry : fs::directory_iterator(path_ / folder)) {
      if (fs::is_directory(entry)) names.insert(entry.filename().string());
    }
  }
  std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
  return names;
}

const ZipMember& FileTree::member(const std::string& file) const {
  if (const ZipMember* const found = archive_ ? archive_->find(prefix_ + file) : nullptr) {
    return *found;
  }
  throw InputError("{} has no {}, which its layout needs", name_, file);
}

std::unique_ptr<ByteStream> FileTree::stream(const std::string& file) const {
  return archive_ ? gunzip_if_needed(archive_->open(member(file))) : open_stream(path_ / file);
}

Seekable FileTree::seekable(const std::string& file, const Reporter& reporter) const {
  return archive_ ? archive_->open_seekable(member(file), reporter) : open_seekable(path_ / file);
}

Array FileTree::npy(const std::string& file, const Reporter& reporter) const {
  return open_npy(seekable(file, reporter));
}

ArraySet FileTree::npz(const std::string& file, const Reporter& reporter) const {
  return {ZipArchive(seekable(file, reporter)), reporter};
}

Source FileTree::start_source(const std::string& layout,
                              std::initializer_list<std::string> files) const {
  Source source{.graph = {.name = name_, .origin = fs::canonical(path_).string() + "\n" + layout},
                .files = archive_stamp_};
  if (archive_) return source;
  for (const std::string& file : files) source.files.add(path_ / file);
  return source;
}

FileTree found_tree(std::optional<FileTree> tree, const fs::path& path) {
  if (tree) return std::move(*tree);
  throw InputError("{} changed while it was being read; try again once it is complete",
                   path.string());
}

}  // namespace hindsight::layouts
