#include <cerrno>
#include <system_error>
#include <utility>

#include <sys/stat.h>

#include <hindsight/core/environment.h>
#include <hindsight/core/error.h>
#include <hindsight/io/disk/descriptor.h>
#include <hindsight/io/disk/disk.h>
#include <hindsight/io/disk/disk_context.h>

namespace hindsight {
namespace {

dev_t device_of(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(nearest_existing(path).c_str(), &status) != 0) {
    throw Error("cannot find the disk of {}: {}", path.string(), disk_io::errno_text(errno));
  }
  return status.st_dev;
}

}  // namespace

std::filesystem::path nearest_existing(const std::filesystem::path& path) {
  std::error_code ignored;
  std::filesystem::path nearest = std::filesystem::absolute(path.empty() ? "." : path, ignored);
  while (nearest.has_relative_path() && !std::filesystem::exists(nearest, ignored)) {
    nearest = nearest.parent_path();
  }
  return nearest;
}

std::filesystem::path cache_folder() {
  using std::filesystem::path;
  if (path own = environment_variable("HINDSIGHT_CACHE"); !own.empty()) return own;
  if (const path xdg = environment_variable("XDG_CACHE_HOME"); !xdg.empty())
    return xdg / "hindsight";
  if (const path home = environment_variable("HOME"); !home.empty())
    return home / ".cache/hindsight";
  return {};
}

int64_t free_disk_bytes(const std::filesystem::path& path) {
  std::error_code error;
  const std::filesystem::space_info space = std::filesystem::space(nearest_existing(path), error);
  if (error) throw Error("cannot find the free space at {}: {}", path.string(), error.message());
  // Some FUSE file systems report no sizes at all.
  if (space.capacity == 0 || std::cmp_greater(space.available, INT64_MAX)) return INT64_MAX;
  return static_cast<int64_t>(space.available);
}

bool same_file_system(const std::filesystem::path& first, const std::filesystem::path& second) {
  return device_of(first) == device_of(second);
}

bool uring_available() {
  try {
    return disk_io::make_uring_queue() != nullptr;
  } catch (const std::system_error&) {
    return false;
  }
}

Disk::Disk(DiskOptions options, Reporter reporter)
    : context_(std::make_unique<disk_io::DiskContext>(std::move(options), std::move(reporter))) {}

Disk::~Disk() = default;

IoMethod Disk::method() const { return context_->method(); }
const std::filesystem::path& Disk::scratch_folder() const { return context_->scratch_folder(); }
DiskTraffic Disk::traffic() const { return context_->traffic(); }

}  // namespace hindsight
