#include <algorithm>
#include <cerrno>
#include <fstream>
#include <random>
#include <string>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/file_lock.h>
#include <hindsight/io/files/atomic_file.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

std::error_code last_system_error() { return {errno, std::generic_category()}; }

template <typename E>
E cannot_write(const fs::path& path, std::error_code cause) {
  return E("cannot write {}: {}", path.string(), cause.message());
}

// Links are followed, so that the rename replaces what they point to.
fs::path resolve_destination(const fs::path& path) {
  std::error_code error;
  fs::path destination = fs::absolute(path, error);
  if (!error) destination = fs::weakly_canonical(destination, error);
  if (error) throw cannot_write<InputError>(path, error);
  return destination.has_filename() ? destination : destination.parent_path();
}

std::error_code sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return last_system_error();
  // Some file systems cannot sync a folder, and say so with EINVAL.
  const bool synced = fsync(descriptor) == 0 || errno == EINVAL;
  const std::error_code error = synced ? std::error_code() : last_system_error();
  close(descriptor);
  return error;
}

constexpr std::string_view kDraftPrefix = ".hindsight-";
constexpr std::string_view kDraftSuffix = ".tmp";
constexpr std::string_view kLockSuffix = ".lock";

// Whether `entry` is a draft, or the lock file of one.
bool is_draft(const fs::directory_entry& entry) {
  const std::string name = entry.path().filename().string();
  std::error_code ignored;
  const fs::file_type type = entry.symlink_status(ignored).type();
  if (!name.starts_with(kDraftPrefix)) return false;
  if (type == fs::file_type::directory) return name.ends_with(kDraftSuffix);
  return type == fs::file_type::regular &&
         (name.ends_with(kDraftSuffix) || name.ends_with(kLockSuffix));
}

// A file carries its own lock. A folder's is on a file beside it, which is there before it is.
fs::path lock_beside(fs::path folder) { return folder.replace_extension(kLockSuffix); }

void remove_unless_locked(const fs::directory_entry& draft) {
  try {
    std::error_code ignored;
    if (draft.is_directory(ignored)) {
      if (const LockFile lock(lock_beside(draft)); lock.held()) fs::remove_all(draft, ignored);
    } else if (const auto lock = FileLock::try_lock_existing(draft)) {
      fs::remove(draft, ignored);
    }
  } catch (const Error&) {
    return;  // What cannot be locked may be in use.
  }
}

fs::path new_draft_in(const fs::path& folder) {
  std::random_device entropy;
  return folder / fmt::format("{}{:08x}{:08x}{}", kDraftPrefix, entropy(), entropy(), kDraftSuffix);
}

std::error_code make_empty_file(const fs::path& path) {
  return std::ofstream(path) ? std::error_code() : last_system_error();
}

// A hidden file or folder beside the destination, which is removed unless it was published. Its
// lock tells other processes that its writer is alive.
class Draft {
 public:
  // `name` is the user's word for the destination.
  Draft(fs::path destination, const fs::path& name, fs::file_type type)
      : destination_(std::move(destination)) {
    remove_abandoned_drafts(destination_.parent_path());
    // Until it is locked a new draft looks abandoned, and another writer may take it away.
    constexpr int kAttempts = 100;
    const bool is_folder = type == fs::file_type::directory;
    std::error_code error;
    if (is_folder) fs::create_directories(destination_.parent_path(), error);
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      path_ = new_draft_in(destination_.parent_path());
      locked_ = is_folder ? lock_beside(path_) : path_;
      if (!error) error = make_empty_file(locked_);
      if (!error && !claim()) continue;
      if (!error && is_folder) fs::create_directory(path_, error);
      if (!error) return;
      remove();
      throw cannot_write<InputError>(name, error);
    }
    throw Error("cannot write {}: another process keeps removing its draft", name.string());
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { remove(); }

  const fs::path& path() const { return path_; }

  void publish(const fs::path& name) {
    std::error_code error = sync_to_disk(path_);
    if (!error) fs::rename(path_, destination_, error);
    if (!error) lock_.reset();
    if (!error) error = sync_to_disk(destination_.parent_path());
    if (error) throw cannot_write<Error>(name, error);
  }

 private:
  void remove() const {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
    fs::remove(locked_, ignored);
  }

  bool claim() {
    try {
      lock_ = FileLock::try_lock_existing(locked_);
      return lock_.has_value();
    } catch (const Error&) {
      return true;  // Where the file system has no locks, nobody removes drafts either.
    }
  }

  fs::path destination_;
  fs::path path_;
  fs::path locked_;
  std::optional<FileLock> lock_;
};

}  // namespace

void remove_abandoned_drafts(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (is_draft(*entry)) remove_unless_locked(*entry);
  }
}

bool holds_only_drafts(const fs::path& folder) {
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  return !error && std::ranges::all_of(entries, is_draft);
}

bool discard_as_draft(const fs::path& path) {
  std::error_code error;
  fs::rename(path, new_draft_in(path.parent_path()), error);
  return !error;
}

void make_file_atomically(const fs::path& path, const std::function<void(const fs::path&)>& fill) {
  const fs::path destination = resolve_destination(path);
  std::error_code error;
  if (fs::exists(destination, error) && !fs::is_regular_file(destination, error)) {
    throw InputError("cannot write {}: it is a folder or a device; name a file", path.string());
  }
  Draft draft(destination, path, fs::file_type::regular);
  fill(draft.path());
  draft.publish(path);
}

void write_file_atomically(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  make_file_atomically(path, [&](const fs::path& draft) {
    std::ofstream out(draft, std::ios::binary);
    if (!out) throw cannot_write<InputError>(path, last_system_error());
    // Stopping at the first failure keeps its cause in errno.
    out.exceptions(std::ios::badbit | std::ios::failbit);
    try {
      write(out);
      out.close();
    } catch (const std::ios::failure&) {
      if (out.good()) throw;  // Another stream failed.
      throw cannot_write<Error>(path, last_system_error());
    }
  });
}

void write_folder_atomically(const fs::path& path,
                             const std::function<void(const fs::path&)>& fill) {
  const fs::path destination = resolve_destination(path);
  remove_abandoned_drafts(destination);
  std::error_code error;
  if (fs::exists(destination, error) &&
      !(fs::is_directory(destination, error) && fs::is_empty(destination, error))) {
    throw InputError("{} exists and is not an empty folder; remove it or choose another name",
                     path.string());
  }
  Draft draft(destination, path, fs::file_type::directory);
  fill(draft.path());
  // The rename fails, and replaces nothing, if someone has filled the destination meanwhile.
  draft.publish(path);
}

}  // namespace hindsight
