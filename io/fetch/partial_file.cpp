#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <utility>

#include <fcntl.h>

#include <hindsight/core/error.h>
#include <hindsight/io/fetch/partial_file.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight::fetch {
namespace {

constexpr int64_t kLongestEditionRecord = 4096;

Edition read_edition(const std::filesystem::path& record) {
  try {
    const InputFile file(record);
    return file.size() <= kLongestEditionRecord ? parse_edition(file.read_all()) : Edition();
  } catch (const InputError&) {
    return {};
  }
}

}  // namespace

Edition parse_edition(std::string_view record) {
  Edition edition;
  const char* const end = std::to_address(record.end());
  std::string_view rest(std::from_chars(std::to_address(record.begin()), end, edition.bytes).ptr,
                        end);
  if (!rest.starts_with(' ') || !rest.ends_with('\n')) return {};
  edition.version = rest.substr(1, rest.size() - 2);
  // The version goes into a header of the next request, so it must hold no control character.
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  return std::ranges::any_of(edition.version, is_control) ? Edition() : edition;
}

PartialFile::PartialFile(std::filesystem::path whole)
    : whole_(std::move(whole)),
      path_(whole_.string() + ".partial"),
      record_(path_.string() + ".edition"),
      edition_(read_edition(record_)) {
  std::error_code error;
  size_ = static_cast<int64_t>(std::filesystem::file_size(path_, error));
  if (error || !edition_.resumable() || size_ > edition_.bytes) {
    discard();
  } else {
    open_for_appending();
  }
}

PartialFile::~PartialFile() {
  if (!edition_.resumable()) discard();
}

void PartialFile::discard() {
  file_ = disk_io::Descriptor();
  edition_ = {};
  size_ = 0;
  std::error_code ignored;
  std::filesystem::remove(record_, ignored);
  std::filesystem::remove(path_, ignored);
}

void PartialFile::begin(Edition edition) {
  discard();
  open_for_appending();
  // Not even a power cut may leave the old bytes beside the new record.
  if (ftruncate(file_.number(), 0) != 0 || fsync(file_.number()) != 0) fail(errno);
  edition_ = std::move(edition);
  if (!edition_.resumable()) return;
  write_file_atomically(record_, [&](std::ostream& out) {
    out << fmt::format("{} {}\n", edition_.bytes, edition_.version);
  });
}

void PartialFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(file_.number(), bytes.data(), bytes.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail(errno);
    bytes.remove_prefix(written);
    size_ += written;
  }
}

void PartialFile::publish() {
  if (fsync(file_.number()) != 0 || std::rename(path_.c_str(), whole_.c_str()) != 0) fail(errno);
  discard();
}

void PartialFile::fail(int cause) const {
  throw Error("cannot write {}: {}", path_.string(), disk_io::errno_text(cause));
}

void PartialFile::open_for_appending() {
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC;
  const int number = open(path_.c_str(), kFlags, 0666);
  if (number < 0) fail(errno);
  file_ = disk_io::Descriptor(number);
}

}  // namespace hindsight::fetch
