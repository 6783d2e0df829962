#include <algorithm>
#include <cerrno>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <unistd.h>

#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/cache/cache.h>
#include <hindsight/io/cache/catalog.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/fetch/download.h>
#include <hindsight/io/fetch/fetch.h>
#include <hindsight/io/fetch/unpack.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/layouts/pickle.h>
#include <hindsight/io/layouts/pickled_data.h>

namespace hindsight::fetch {
namespace {

namespace fs = std::filesystem;

fs::path root_of(const LoadOptions& options) {
  if (!options.root.empty()) return fs::absolute(options.root);
  const fs::path cache = cache_folder();
  if (cache.empty()) throw InputError("there is no home folder to keep datasets in; give --root");
  return fs::absolute(cache / kCachedDownloads);
}

// Readers open its files again whenever they like, so it stays in use until the process ends.
void use_until_exit(const fs::path& marker) {
  static std::mutex mutex;
  static std::map<fs::path, std::shared_ptr<const void>> uses;
  const std::scoped_lock lock(mutex);
  if (std::ofstream(marker, std::ios::app)) uses[marker] = use_cached(marker);
}

// For messages, which end up in logs.
std::string without_password(std::string address) {
  const size_t scheme = address.find("://");
  const size_t host = scheme == std::string::npos ? 0 : scheme + 3;
  const size_t at = address.rfind('@', address.find('/', host));
  return at == std::string::npos || at < host ? address : address.erase(host, at + 1 - host);
}

std::string base_address(const NamedDataset& dataset, const std::string& mirror) {
  if (mirror.empty()) return dataset.publisher;
  if (!mirror.starts_with("http://") && !mirror.starts_with("https://")) {
    throw InputError("--mirror must start with http:// or https://, got '{}'; a folder is a --root",
                     without_password(mirror));
  }
  return mirror.substr(0, mirror.find_last_not_of('/') + 1);
}

void check_zip(const fs::path& path) { const ZipArchive archive(path); }

void check_pickle(const fs::path& path) {
  const Pickle pickle(path.string(), InputFile(path).read_all());
}

// A list of numbers does not show where it ends, but it has a line for each test label.
void check_test_index(const fs::path& path, const fs::path& test_labels) {
  const int64_t lines = std::ranges::count(InputFile(path).read_all(), '\n');
  const int64_t labels = read_pickled_array(test_labels).rows();
  if (lines == labels) return;
  throw InputError("it has {} lines, but {} has {} rows", lines, test_labels.string(), labels);
}

Download download_of(const PublishedFile& file, const std::string& base, const fs::path& root) {
  const std::string address = fmt::format("{}/{}", base, file.name);
  const fs::path path = root / file.name;
  if (file.content == Content::kZip) return {address, path, "P", check_zip};
  if (file.content == Content::kPickle) return {address, path, "\x80", check_pickle};
  const fs::path labels = root / path.stem().replace_extension(".ty");
  return {address, path, "0123456789",
          [labels](const fs::path& arrived) { check_test_index(arrived, labels); }};
}

std::vector<PublishedFile> missing_files(const NamedDataset& dataset, const fs::path& root) {
  std::vector<PublishedFile> missing = dataset.files;
  std::erase_if(missing, [&](const PublishedFile& file) { return fs::exists(root / file.name); });
  return missing;
}

bool is_ready(const NamedDataset& dataset, const fs::path& root) {
  if (dataset.unpacked.empty()) return missing_files(dataset, root).empty();
  const fs::path folder = root / dataset.unpacked;
  return fs::exists(folder) && !fs::is_empty(folder);
}

FileLock wait_for_turn(const NamedDataset& dataset, const fs::path& root,
                       const Reporter& reporter) {
  std::error_code error;
  fs::create_directories(root, error);
  if (!error && access(root.c_str(), W_OK | X_OK) != 0) error = {errno, std::generic_category()};
  if (error) {
    throw InputError("cannot keep {} in {}: {}; give another --root", dataset.name, root.string(),
                     error.message());
  }
  return FileLock::wait_for(root / fmt::format(".{}.lock", dataset.name),
                            "waiting for another run to fetch " + dataset.name, reporter);
}

std::string how_to_bring_by_hand(const NamedDataset& dataset, const fs::path& root) {
  std::string text = fmt::format("To use {}, run again, give a --mirror, or copy", dataset.name);
  for (const PublishedFile& file : missing_files(dataset, root)) {
    text +=
        fmt::format("\n  {}/{} to {}", dataset.publisher, file.name, (root / file.name).string());
  }
  return text;
}

void download_missing(const NamedDataset& dataset, const fs::path& root,
                      const LoadOptions& options) {
  const std::string base = base_address(dataset, options.mirror);
  options.reporter.notice(fmt::format("{}: downloading it from {} into {}", dataset.name,
                                      without_password(base), root.string()));
  for (const PublishedFile& file : missing_files(dataset, root)) {
    const Download job = download_of(file, base, root);
    try {
      download(job, options.reporter);
    } catch (const DownloadError& cause) {
      throw InputError("cannot download {}: {}\n{}", without_password(job.address), cause.what(),
                       how_to_bring_by_hand(dataset, root));
    }
  }
}

}  // namespace

fs::path fetch_dataset(std::string_view name, const LoadOptions& options) {
  const NamedDataset dataset = find_named_dataset(name);
  const fs::path root = root_of(options);
  const bool cached = options.root.empty() && !open_cache_folder(root);
  const fs::path marker = download_marker(root, dataset.name);
  if (cached) use_until_exit(marker);
  if (!is_ready(dataset, root)) {
    const FileLock lock = wait_for_turn(dataset, root, options.reporter);
    if (!is_ready(dataset, root) && !missing_files(dataset, root).empty()) {
      download_missing(dataset, root, options);
      if (cached) std::ofstream(marker) << "downloaded\n";
    }
    if (!is_ready(dataset, root)) {
      unpack_zip(root / dataset.files.front().name, root / dataset.unpacked, options.reporter);
    }
    if (cached) trim_cache(root.parent_path(), options.reporter);
  }
  fs::path entry = root / dataset.entry;
  if (fs::exists(entry)) return entry;
  throw InputError("{} is missing; remove its folder and {} to start afresh", entry.string(),
                   (root / dataset.files.front().name).string());
}

}  // namespace hindsight::fetch
