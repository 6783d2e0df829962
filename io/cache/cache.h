#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <hindsight/core/reporter.h>

// The cache's root may hold anything beside its three folders, and so may they. Only what has the
// name of an entry is ever listed or removed.

namespace hindsight {

inline constexpr std::string_view kCachedDatasets = "datasets";
inline constexpr std::string_view kCachedPartitions = "partitions";
inline constexpr std::string_view kCachedDownloads = "downloads";
/// In a prepared copy, the file that says what it is a copy of.
inline constexpr std::string_view kCopiedSourceFile = "source.txt";

/// A prepared copy, a partition, or all that was fetched of a named dataset.
struct CachedItem {
  std::string kind;    ///< "dataset", "partition" or "download".
  std::string source;  ///< A path or a name, if it is known.
  std::vector<std::filesystem::path> paths;
  std::filesystem::path marker;  ///< Its users share a lock on this file, and set its time.
  int64_t bytes = 0;
  int64_t last_used = 0;  ///< In nanoseconds since 1970.
  bool in_use = false;
  bool brought_by_hand = false;  ///< It may be the only copy, so it is never evicted.
};

/// Makes one of the cache's three folders, given as `root / name`, and makes the cache private.
/// Returns why nothing can be written there, if that is so.
std::error_code open_cache_folder(const std::filesystem::path& folder);
/// Makes the cache private, in case an earlier release or another umask has left it open.
void make_cache_private(const std::filesystem::path& root);

/// Records that the item with this `marker` is used now, and keeps it from being removed while the
/// result lives. That is null if it is gone or is being removed.
std::shared_ptr<const void> use_cached(const std::filesystem::path& marker);
/// The marker of a named dataset in the cache's `downloads`. It is empty unless the dataset was
/// downloaded.
std::filesystem::path download_marker(const std::filesystem::path& downloads,
                                      std::string_view name);

/// The least recently used come first.
std::vector<CachedItem> list_cache(const std::filesystem::path& root);

/// HINDSIGHT_CACHE_SIZE; by default a tenth of the disk, and 100 GiB at most. Throws InputError if
/// the variable is no size.
int64_t cache_limit(const std::filesystem::path& root);

/// Returns false, and removes nothing, if the item is in use or that cannot be told. Only its
/// `kind`, `paths` and `marker` are needed.
bool remove_cached(const CachedItem& item);
/// Removes the least recently used items until the rest are within the limit, or are in use.
void trim_cache(const std::filesystem::path& root, const Reporter& reporter);
/// Removes all that is not in use, and returns the bytes that it took.
int64_t clear_cache(const std::filesystem::path& root);

}  // namespace hindsight
