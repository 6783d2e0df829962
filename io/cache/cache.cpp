#include <algorithm>
#include <cerrno>
#include <fstream>
#include <optional>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/environment.h>
#include <hindsight/core/error.h>
#include <hindsight/io/cache/cache.h>
#include <hindsight/io/cache/catalog.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/disk/private_folder.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/stored/manifest.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

// Whether the name is `hashes` hashes of so many digits, with dashes between them, and `ending`.
bool is_named_by_hashes(const fs::path& path, size_t hashes, size_t digits,
                        std::string_view ending = {}) {
  const std::string name = path.filename().string();
  const size_t length = (hashes * (digits + 1)) - 1;
  if (name.size() != length + ending.size() || !name.ends_with(ending)) return false;
  for (size_t at = 0; at < length; ++at) {
    const std::string_view allowed = at % (digits + 1) == digits ? "-" : "0123456789abcdef";
    if (allowed.find(name[at]) == std::string_view::npos) return false;
  }
  return true;
}

// Leaves out links, since what they lead to is the user's. Others may change the folder meanwhile.
std::vector<fs::path> entries_of_type(const fs::path& folder, fs::file_type type) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code gone;
    if (entry->symlink_status(gone).type() == type) found.push_back(entry->path());
  }
  return found;
}

int64_t bytes_under(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return 0;
  if (!S_ISDIR(status.st_mode)) return status.st_size;
  int64_t bytes = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (lstat(entry->path().c_str(), &status) == 0 && S_ISREG(status.st_mode))
      bytes += status.st_size;
  }
  return bytes;
}

std::optional<int64_t> time_of_change(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  return (status.st_mtim.tv_sec * 1'000'000'000) + status.st_mtim.tv_nsec;
}

std::string first_line_of(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

std::vector<fs::path> paths_of_download(const fs::path& folder,
                                        const fetch::NamedDataset& dataset) {
  std::vector<fs::path> paths;
  for (const fetch::PublishedFile& file : dataset.files) {
    for (const char* ending : {"", ".partial", ".partial.edition"})
      paths.push_back(folder / (file.name + ending));
  }
  if (!dataset.unpacked.empty()) paths.push_back(folder / dataset.unpacked);
  std::erase_if(paths, [](const fs::path& path) {
    std::error_code absent;
    return !fs::exists(path, absent) || fs::is_symlink(path, absent);
  });
  return paths;
}

std::vector<CachedItem> find_cached_items(const fs::path& root) {
  std::vector<CachedItem> items;
  for (const fs::path& copy : entries_of_type(root / kCachedDatasets, fs::file_type::directory)) {
    if (!is_named_by_hashes(copy, 3, 16)) continue;
    items.push_back(
        {"dataset", first_line_of(copy / kCopiedSourceFile), {copy}, copy / kManifestFile});
  }
  for (const fs::path& file : entries_of_type(root / kCachedPartitions, fs::file_type::regular)) {
    if (is_named_by_hashes(file, 1, 32, ".parts")) items.push_back({"partition", "", {file}, file});
  }
  for (const fetch::NamedDataset& dataset : fetch::named_datasets()) {
    CachedItem item{"download", dataset.name, paths_of_download(root / kCachedDownloads, dataset),
                    download_marker(root / kCachedDownloads, dataset.name)};
    item.brought_by_hand = bytes_under(item.marker) == 0;
    if (!item.paths.empty()) items.push_back(std::move(item));
  }
  for (CachedItem& item : items) {
    for (const fs::path& path : item.paths) item.bytes += bytes_under(path);
    item.last_used =
        time_of_change(item.marker).value_or(time_of_change(item.paths.front()).value_or(0));
  }
  std::ranges::sort(items, {}, &CachedItem::last_used);
  return items;
}

// Empty also where locks are refused, since the file may then be in use.
std::optional<FileLock> lock_if_idle(const fs::path& file) try {
  return FileLock::try_lock(file);
} catch (const Error&) {
  return std::nullopt;
}

void remove_cache_leftovers(const fs::path& root) {
  for (const std::string_view name : {kCachedDatasets, kCachedPartitions, kCachedDownloads})
    remove_abandoned_drafts(root / name);
  for (const fs::path& file : entries_of_type(root / kCachedDatasets, fs::file_type::regular)) {
    if (!is_named_by_hashes(file, 1, 16, ".lock")) continue;
    if (const auto lock = lock_if_idle(file)) unlink(file.c_str());
  }
}

}  // namespace

// A root that the user has named keeps its rights, since it may have other uses, as /tmp has.
void make_cache_private(const fs::path& root) {
  if (root.filename() == "hindsight") make_private(root);
  for (const std::string_view name : {kCachedDatasets, kCachedPartitions, kCachedDownloads})
    make_private(root / name);
}

std::error_code open_cache_folder(const fs::path& folder) {
  std::error_code error = create_private_folder(folder.parent_path());
  if (!error) error = create_private_folder(folder);
  make_cache_private(folder.parent_path());
  if (!error && access(folder.c_str(), W_OK | X_OK) != 0) error = {errno, std::generic_category()};
  return error;
}

std::shared_ptr<const void> use_cached(const fs::path& marker) {
  utimensat(AT_FDCWD, marker.c_str(), nullptr, 0);
  std::optional<FileLock> lock;
  try {
    lock = FileLock::try_share(marker);
    if (!lock) return nullptr;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without locks, nothing is removed
  }
  return std::make_shared<std::optional<FileLock>>(std::move(lock));
}

fs::path download_marker(const fs::path& downloads, std::string_view name) {
  return downloads / fmt::format(".{}.used", name);
}

std::vector<CachedItem> list_cache(const fs::path& root) {
  std::vector<CachedItem> items = find_cached_items(root);
  for (CachedItem& item : items)
    item.in_use = time_of_change(item.marker) && !lock_if_idle(item.marker);
  return items;
}

int64_t cache_limit(const fs::path& root) {
  if (const std::string_view text = environment_variable("HINDSIGHT_CACHE_SIZE"); !text.empty()) {
    if (const std::optional<int64_t> bytes = parse_bytes(text)) return *bytes;
    throw InputError("HINDSIGHT_CACHE_SIZE must be a size such as 20GiB; got '{}'", text);
  }
  constexpr uintmax_t kMost = uintmax_t{100} << 30U;
  std::error_code error;
  const uintmax_t disk = fs::space(nearest_existing(root), error).capacity;
  return static_cast<int64_t>(error || disk == 0 ? kMost : std::min(disk / 10, kMost));
}

bool remove_cached(const CachedItem& item) {
  {
    const std::optional<FileLock> lock = lock_if_idle(item.marker);
    if (!lock || !std::ranges::all_of(item.paths, discard_as_draft)) return false;
    if (item.kind == "download") unlink(item.marker.c_str());
  }
  // NFS cannot remove a folder while its marker is open.
  remove_abandoned_drafts(item.paths.front().parent_path());
  return true;
}

void trim_cache(const fs::path& root, const Reporter& reporter) {
  std::vector<CachedItem> items = find_cached_items(root);
  std::erase_if(items, [](const CachedItem& item) { return item.brought_by_hand; });
  const int64_t limit = cache_limit(root);
  int64_t held = 0;
  for (const CachedItem& item : items) held += item.bytes;
  int64_t freed = 0;
  for (const CachedItem& item : items) {
    if (held - freed > limit && remove_cached(item)) freed += item.bytes;
  }
  if (freed == 0) return;
  remove_cache_leftovers(root);
  reporter.notice(
      fmt::format("the cache was over its {}, so the {} that were unused for longest are removed; "
                  "HINDSIGHT_CACHE_SIZE sets that limit",
                  readable_bytes(limit), readable_bytes(freed)));
}

int64_t clear_cache(const fs::path& root) {
  int64_t freed = 0;
  for (const CachedItem& item : find_cached_items(root)) {
    if (remove_cached(item)) freed += item.bytes;
  }
  remove_cache_leftovers(root);
  return freed;
}

}  // namespace hindsight
