#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_set.h>
#include <hindsight/io/arrays/npy.h>

namespace hindsight {
namespace {

bool is_visible_npy(std::string_view file) {
  return file.ends_with(".npy") && !file.starts_with('.') &&
         file.find('/') == std::string_view::npos;
}

}  // namespace

ArraySet::ArraySet(const std::filesystem::path& folder)
    : name_(folder.string()),
      open_([folder](const std::string& file) { return open_seekable(folder / file); }) {
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    if (is_visible_npy(path.filename().string())) files_.insert(path.filename().string());
  }
  unused_ = files_;
}

ArraySet::ArraySet(const ZipArchive& archive, const Reporter& reporter, const std::string& prefix)
    : name_(prefix.empty() ? archive.name() : archive.name() + "/" + prefix),
      open_([archive, reporter, prefix](const std::string& file) {
        return archive.open_seekable(*archive.find(prefix + file), reporter);
      }) {
  for (const ZipMember& member : archive.members()) {
    if (!member.name.starts_with(prefix)) continue;
    const std::string file = member.name.substr(prefix.size());
    if (is_visible_npy(file)) files_.insert(file);
  }
  unused_ = files_;
}

ArraySet::ArraySet(std::string name, std::map<std::string, Array> arrays)
    : name_(std::move(name)), given_(std::move(arrays)) {
  for (const auto& [stem, array] : given_) files_.insert(stem + ".npy");
}

std::optional<Array> ArraySet::take(std::initializer_list<std::string> stems) {
  for (const std::string& stem : stems) {
    if (has(stem)) return require(stem);
  }
  return std::nullopt;
}

Array ArraySet::require(const std::string& stem) {
  unused_.erase(stem + ".npy");
  return given_.contains(stem) ? given_.at(stem) : open_npy(bytes(stem));
}

Seekable ArraySet::bytes(const std::string& stem) const {
  if (!has(stem)) throw InputError("{} has no {}.npy, which its layout needs", name_, stem);
  return open_(stem + ".npy");
}

}  // namespace hindsight
