#include <fstream>
#include <system_error>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/io/cache/cache.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/disk/private_folder.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/hash_text.h>
#include <hindsight/io/stored/importer.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

// A copy's name is three hashes and the dashes between them.
constexpr size_t kOriginLetters = 16;
constexpr size_t kStateLetters = 33;

// Ties `use` to the Disk that the copy's files share, so that it lasts until the last of them is
// closed.
std::shared_ptr<const StoredDataset> open_prepared(const fs::path& folder,
                                                   const std::shared_ptr<Disk>& disk,
                                                   std::shared_ptr<const void> use) {
  const auto both = std::make_shared<std::pair<std::shared_ptr<Disk>, std::shared_ptr<const void>>>(
      disk, std::move(use));
  return std::make_shared<const StoredDataset>(
      open_parts(folder, std::shared_ptr<Disk>(both, disk.get()),
                 fmt::format("{} is a prepared copy, and safe to delete", folder.string())));
}

// One lock covers all copies of a source, since whoever makes one removes others.
fs::path lock_file_of(const fs::path& folder) {
  return folder.parent_path() / (folder.filename().string().substr(0, kOriginLetters) + ".lock");
}

// Removes the copies of the source's earlier states. Failures are ignored: a copy that stays only
// takes room.
void remove_earlier_states(const fs::path& folder) {
  const std::string own = folder.filename().string();
  std::error_code error;
  std::vector<fs::path> earlier;
  for (fs::directory_iterator entry(folder.parent_path(), error);
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with(own.substr(0, kOriginLetters + 1)) &&
        !name.starts_with(own.substr(0, kStateLetters))) {
      earlier.push_back(entry->path());
    }
  }
  for (const fs::path& copy : earlier)
    remove_cached({.paths = {copy}, .marker = copy / kManifestFile});
}

void remove_prepared(const fs::path& folder) {
  std::error_code error;
  fs::remove_all(folder, error);
  if (error) throw Error("cannot remove {}: {}; delete it", folder.string(), error.message());
}

}  // namespace

PreparedEntry::PreparedEntry(const GraphSource& source, ImportOptions options)
    : source_(&source), options_(std::move(options)) {
  const fs::path cache = cache_folder();
  if (cache.empty() || source.origin.empty()) return;
  const CutRecord& cut = options_.cut;
  const std::string manner =
      fmt::format("{}\n{} parts, seed {}, type {}{}", cut.method, cut.parts, cut.seed,
                  static_cast<int>(options_.feature_type), options_.order_name);
  folder_ =
      cache / kCachedDatasets /
      fmt::format("{}-{}-{}", hash_text(source.origin), hash_text(source.stamp), hash_text(manner));
}

const fs::path& PreparedEntry::folder() const { return folder_; }

bool PreparedEntry::exists() const { return !folder_.empty() && StoredDataset::is_at(folder_); }

void PreparedEntry::remove_leftovers() const {
  if (folder_.empty()) return;
  remove_abandoned_drafts(folder_.parent_path());
  remove_earlier_states(folder_);
}

std::shared_ptr<const StoredDataset> PreparedEntry::open_or_make(bool keep) const {
  ImportOptions options = options_;
  if (!options.disk) options.disk = std::make_shared<Disk>(DiskOptions(), options.reporter);
  if (keep && !folder_.empty()) {
    make_cache_private(cache_folder());
    // A fault may be another process at work, so it is reported only under the lock.
    if (auto copy = open_existing(options.disk, {})) return copy;
    const std::error_code error = open_cache_folder(folder_.parent_path());
    if (!error) {
      auto copy = make_under_lock(options);
      trim_cache(cache_folder(), options.reporter);
      return copy;
    }
    options.reporter.notice(fmt::format("cannot write {}: {}; the prepared dataset is not kept",
                                        folder_.parent_path().string(), error.message()));
  }
  auto copy = std::make_shared<const StoredDataset>(Importer(*source_, options).write({}));
  release_free_heap();
  return copy;
}

std::shared_ptr<const StoredDataset> PreparedEntry::open_existing(const std::shared_ptr<Disk>& disk,
                                                                  const Reporter& faults) const {
  if (!exists()) return nullptr;
  std::shared_ptr<const StoredDataset> copy;
  try {
    copy = open_prepared(folder_, disk, use_cached(folder_ / kManifestFile));
  } catch (const InputError& fault) {
    faults.notice(fmt::format("preparing the dataset again: {}", fault.what()));
    return nullptr;
  }
  options_.reporter.notice(fmt::format("using the prepared dataset {}", folder_.string()));
  return copy;
}

std::shared_ptr<const StoredDataset> PreparedEntry::make_under_lock(
    const ImportOptions& options) const {
  const FileLock lock = FileLock::wait_for(
      lock_file_of(folder_), "waiting for another run to prepare the dataset", options.reporter);
  make_private(lock_file_of(folder_));
  if (auto copy = open_existing(options.disk, options.reporter)) return copy;
  remove_prepared(folder_);
  remove_earlier_states(folder_);

  Importer importer(*source_, options);
  std::shared_ptr<const void> use;
  write_folder_atomically(folder_, [&](const fs::path& draft) {
    make_private(draft);
    importer.write(draft);
    std::ofstream(draft / kCopiedSourceFile) << source_->origin << '\n';
    for (const fs::path& file : fs::directory_iterator(draft)) make_private(file);
    use = use_cached(draft / kManifestFile);
  });
  release_free_heap();
  options.reporter.notice(
      fmt::format("{}: prepared it in {}, for later runs too", source_->name, folder_.string()));
  return open_prepared(folder_, options.disk, std::move(use));
}

}  // namespace hindsight
