#include <cerrno>
#include <cstdlib>
#include <utility>

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/io/disk/blocks.h>
#include <hindsight/io/disk/faults.h>
#include <hindsight/io/disk/opened_files.h>
#include <hindsight/io/disk/private_folder.h>
#include <hindsight/io/disk/raw_file.h>

namespace hindsight::disk_io {
namespace {

constexpr std::string_view kOtherScratch = "set scratch to another folder";

bool means_full(int error) { return error == ENOSPC || error == EDQUOT || error == EFBIG; }

int open_nameless(const std::filesystem::path& folder) {
  const int nameless = open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (nameless >= 0) return nameless;
  std::string name = (folder / ".hindsight-XXXXXX.tmp").string();
  const int named = mkostemps(name.data(), 4, O_CLOEXEC);
  if (named >= 0) unlink(name.c_str());
  return named;
}

bool lies_in_ram(int descriptor) {
  struct statfs system{};
  return fstatfs(descriptor, &system) == 0 &&
         (std::cmp_equal(system.f_type, TMPFS_MAGIC) || std::cmp_equal(system.f_type, RAMFS_MAGIC));
}

// The errno of `call`, or of the fault that stands in for it; 0 for success.
template <typename Fault, typename Call>
int error_after_interrupts(const Fault& fault, const Call& call) {
  constexpr int kAttempts = 100;
  int error = EINTR;
  for (int attempt = 0; attempt < kAttempts && error == EINTR; ++attempt) {
    error = fault().error;
    if (error == 0 && call() < 0) error = errno;
  }
  return error;
}

}  // namespace

RawFile RawFile::scratch(DiskContext& context) {
  const std::filesystem::path& folder = context.scratch_folder();
  const std::error_code error = create_private_folder(folder);
  Descriptor file(error ? -1 : open_nameless(folder));
  if (!file.is_open()) {
    const std::string cause = errno_text(error ? error.value() : errno);
    throw Error("cannot make a scratch file in {}: {}; {}", folder.string(), cause, kOtherScratch);
  }
  if (lies_in_ram(file.number())) context.note_scratch_in_ram();
  return RawFile(context, folder, Role::kScratch, std::move(file));
}

RawFile RawFile::create(DiskContext& context, const std::filesystem::path& path) {
  Descriptor file(open(path.c_str(), O_CREAT | O_TRUNC | O_RDWR | O_CLOEXEC, 0666));
  if (!file.is_open()) {
    const std::string cause = errno_text(errno);
    throw Error("cannot create {}: {}", path.string(), cause);
  }
  return RawFile(context, path, Role::kUnsealed, std::move(file));
}

RawFile RawFile::open_sealed(DiskContext& context, const std::filesystem::path& path) {
  OpenedFiles::note(path);
  // Opening a pipe would wait for a writer.
  Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat status{};
  if (!file.is_open() || fstat(file.number(), &status) != 0) {
    const std::string cause = errno_text(errno);
    throw InputError("cannot open {}: {}", path.string(), cause);
  }
  if (!S_ISREG(status.st_mode)) throw InputError("cannot open {}: it is no file", path.string());
  return RawFile(context, path, Role::kSealed, std::move(file));
}

RawFile::RawFile(DiskContext& context, std::filesystem::path path, Role role, Descriptor descriptor)
    : context_(&context),
      path_(std::move(path)),
      role_(role),
      descriptor_(std::move(descriptor)),
      direct_(try_direct()) {
  if (direct_) return;
  if (fcntl(descriptor_.number(), F_SETFL, 0) != 0) fail("open", errno);
  posix_fadvise(descriptor_.number(), 0, 0, POSIX_FADV_RANDOM);  // Read-ahead would stay cached.
  context.note_buffered(path_);
}

// Some file systems accept the flag and refuse its first use. The trial finds that out here, where
// a notice may be given. Its other failures are left for a real read or write to report.
bool RawFile::try_direct() const {
  const int file = descriptor();
  if (error_after_interrupts([&] { return fault(DiskCall::Kind::kOpenDirect); },
                             [&] { return fcntl(file, F_SETFL, O_DIRECT); }) != 0) {
    return false;
  }
  const PageBuffer zeros(kBlock);
  const auto trial = [&] {
    return sealed() ? pread(file, zeros.data(), kBlock, 0) : pwrite(file, zeros.data(), kBlock, 0);
  };
  return error_after_interrupts([&] { return fault(DiskCall::Kind::kOpenDirect, 0, kBlock); },
                                trial) != EINVAL;
}

std::string RawFile::name() const {
  return role_ == Role::kScratch ? "a scratch file in " + path_.string() : path_.string();
}

int64_t RawFile::length() const {
  struct stat status{};
  if (fstat(descriptor(), &status) != 0) fail("measure", errno);
  return status.st_size;
}

void RawFile::reserve(int64_t offset, int64_t bytes) const {
  // A hopeless fallocate fills the disk, for everyone, before it fails.
  const bool hopeless = bytes > kMiB && bytes > free_disk_bytes(path_);
  const int error = hopeless ? ENOSPC
                             : error_after_interrupts(
                                   [&] { return fault(DiskCall::Kind::kReserve, offset, bytes); },
                                   [&] { return fallocate(descriptor(), 0, offset, bytes); });
  if (error == 0 || error == EOPNOTSUPP || error == ENOSYS || error == EINVAL) return;
  fail(fmt::format("reserve {} for", readable_bytes(bytes)), error);
}

void RawFile::seal() {
  const int error = error_after_interrupts([&] { return fault(DiskCall::Kind::kSync); },
                                           [&] { return fsync(descriptor()); });
  if (error != 0) fail("sync", error);
  role_ = Role::kSealed;
}

Descriptor RawFile::reopen_buffered() const {
  const std::string link = fmt::format("/proc/self/fd/{}", descriptor());
  Descriptor file(open(link.c_str(), (sealed() ? O_RDONLY : O_RDWR) | O_CLOEXEC));
  if (!file.is_open()) fail("finish a partly moved block of", errno);
  posix_fadvise(file.number(), 0, 0, POSIX_FADV_RANDOM);
  return file;
}

void RawFile::fail(std::string_view action, int error) const {
  const std::string failure = fmt::format("cannot {} {}: {}", action, name(), errno_text(error));
  if (!means_full(error)) throw Error("{}", failure);
  throw Error("{}; the disk is full, so free some space or {}", failure,
              role_ == Role::kScratch ? kOtherScratch : "write to another folder");
}

void RawFile::fail_damaged(std::string_view problem) const {
  if (sealed()) throw InputError("{} {}; {}", name(), problem, remedy_);
  throw Error("{} {}; check the disk", name(), problem);
}

}  // namespace hindsight::disk_io
