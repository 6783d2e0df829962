#include <algorithm>
#include <cstdint>
#include <exception>
#include <limits>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include <sys/stat.h>
#include <zip.h>

#include <hindsight/core/error.h>
#include <hindsight/io/archive/seekable.h>
#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight {

/// Lets libzip read a Seekable, such as a member of another archive.
class ZipSource {  // NOLINT(misc-use-internal-linkage): ZipArchive::Shared holds one
 public:
  explicit ZipSource(Seekable bytes) : bytes_(std::move(bytes)) { zip_error_init(&error_); }
  ZipSource(const ZipSource&) = delete;
  ZipSource& operator=(const ZipSource&) = delete;
  ~ZipSource() { zip_error_fini(&error_); }

  const Seekable& bytes() const { return bytes_; }

  /// The archive, which must be discarded before this is destroyed. Throws InputError.
  zip_t* open_archive() {
    zip_source_t* const source = zip_source_function_create(call_back, this, &error_);
    if (!source) throw std::bad_alloc();
    if (zip_t* const archive = zip_open_from_source(source, ZIP_RDONLY, &error_)) return archive;
    zip_source_free(source);
    rethrow_failure();
    throw InputError("{} is not a whole zip archive ({}); copy it again", bytes_.name,
                     zip_error_strerror(&error_));
  }

  /// An exception cannot pass through libzip, so after a failed call this throws any that was kept.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static zip_int64_t call_back(void* self, void* data, zip_uint64_t length,
                               zip_source_cmd_t command) noexcept;
  zip_int64_t obey(void* data, zip_uint64_t length, zip_source_cmd_t command);

  Seekable bytes_;
  int64_t position_ = 0;
  zip_error_t error_{};
  std::exception_ptr failure_;
};

zip_int64_t ZipSource::call_back(void* self, void* data, zip_uint64_t length,
                                 zip_source_cmd_t command) noexcept {
  auto& source = *static_cast<ZipSource*>(self);
  try {
    return source.obey(data, length, command);
  } catch (...) {
    source.failure_ = std::current_exception();
    zip_error_set(&source.error_, ZIP_ER_READ, 0);
    return -1;
  }
}

zip_int64_t ZipSource::obey(void* data, zip_uint64_t length, zip_source_cmd_t command) {
  switch (command) {
    case ZIP_SOURCE_READ: {
      const size_t count = std::min<uint64_t>(length, bytes_.size - position_);
      if (count > 0) bytes_.read(position_, {static_cast<std::byte*>(data), count});
      position_ += static_cast<int64_t>(count);
      return static_cast<zip_int64_t>(count);
    }
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t target =
          zip_source_seek_compute_offset(position_, bytes_.size, data, length, &error_);
      if (target < 0) return -1;
      position_ = target;
      return 0;
    }
    case ZIP_SOURCE_STAT: {
      auto* const status = static_cast<zip_stat_t*>(data);
      status->size = bytes_.size;
      status->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_TELL:
      return position_;
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&error_, data, length);
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:  // Opening, closing and freeing.
      position_ = 0;
      return 0;
  }
}

namespace {

using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

// In deflate data, two bits stand for at most 258 bytes.
constexpr int64_t kBestDeflateRatio = 1032;

ZipMember::Kind kind_of_member(zip_t* archive, uint64_t index, std::string_view name) {
  if (name.ends_with('/')) return ZipMember::Kind::kFolder;
  zip_uint8_t system = 0;
  zip_uint32_t attributes = 0;
  zip_file_get_external_attributes(archive, index, 0, &system, &attributes);
  const uint32_t type = system == ZIP_OPSYS_UNIX ? (attributes >> 16) & S_IFMT : 0;
  if (type == S_IFDIR) return ZipMember::Kind::kFolder;
  return type == 0 || type == S_IFREG ? ZipMember::Kind::kFile : ZipMember::Kind::kOther;
}

ZipMember::Method method_of_member(const zip_stat_t& status) {
  if (status.encryption_method != ZIP_EM_NONE) return ZipMember::Method::kOther;
  if (status.comp_method == ZIP_CM_STORE) return ZipMember::Method::kStored;
  return status.comp_method == ZIP_CM_DEFLATE ? ZipMember::Method::kDeflated
                                              : ZipMember::Method::kOther;
}

// Members whose sizes add up to more than the file share bytes, which would multiply inflation.
std::vector<ZipMember> list_members(zip_t* archive, const Seekable& file) {
  std::vector<ZipMember> members;
  uint64_t room = file.size;
  for (int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) != 0 || status.comp_size > room ||
        status.size > std::numeric_limits<int64_t>::max() ||
        (method_of_member(status) == ZipMember::Method::kStored &&
         status.size != status.comp_size)) {
      throw InputError("{} is damaged: its members claim more than it holds; copy it again",
                       file.name);
    }
    room -= status.comp_size;
    members.push_back({.name = status.name,
                       .kind = kind_of_member(archive, index, status.name),
                       .method = method_of_member(status),
                       .size = static_cast<int64_t>(status.size),
                       .stored_size = static_cast<int64_t>(status.comp_size),
                       .crc = status.crc,
                       .index = static_cast<uint64_t>(index)});
  }
  return members;
}

}  // namespace

struct ZipArchive::Shared {
  explicit Shared(Seekable bytes) : source(std::move(bytes)) {}

  ZipSource source;
  ZipHandle handle{source.open_archive(), zip_discard};
  std::vector<ZipMember> members = list_members(handle.get(), source.bytes());
  std::map<std::string_view, const ZipMember*> by_name;
  std::mutex mutex;  // libzip's handles share one position in the source.
};

class ZipArchive::OpenMember {
 public:
  OpenMember(const ZipArchive& archive, const ZipMember& member, zip_flags_t flags)
      : name_(archive.name_of(member)), shared_(archive.shared_) {
    require_plausible_inflation(name_, std::min(member.stored_size, archive.stored_size()),
                                member.size);
    // A size that the data cannot have is refused now, since readers allocate by it before they
    // read.
    if (member.method == ZipMember::Method::kDeflated &&
        member.size / kBestDeflateRatio > member.stored_size) {
      refuse("it claims more than it can hold");
    }
    const std::scoped_lock lock(shared_->mutex);
    file_ = zip_fopen_index(shared_->handle.get(), member.index, flags);
    if (file_) return;
    shared_->source.rethrow_failure();
    throw InputError("cannot read {}: {}", name_, zip_strerror(shared_->handle.get()));
  }
  OpenMember(const OpenMember&) = delete;
  OpenMember& operator=(const OpenMember&) = delete;
  ~OpenMember() {
    const std::scoped_lock lock(shared_->mutex);
    zip_fclose(file_);
  }

  int64_t read_next(std::span<std::byte> out) {
    const std::scoped_lock lock(shared_->mutex);
    return read_locked(out);
  }

  void read_at(int64_t offset, std::span<std::byte> out) {
    const std::scoped_lock lock(shared_->mutex);
    if (zip_fseek(file_, offset, SEEK_SET) != 0) refuse_as_library();
    if (read_locked(out) < std::ssize(out)) refuse("it is shorter than it claims");
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError("{} is damaged ({}); copy it again", name_, cause);
  }

 private:
  // The library returns what it could read before a failure, and reports that on the next call.
  int64_t read_locked(std::span<std::byte> out) {
    const int64_t got = zip_fread(file_, out.data(), out.size());
    if (got < 0) refuse_as_library();
    if (got < std::ssize(out)) shared_->source.rethrow_failure();
    return got;
  }

  [[noreturn]] void refuse_as_library() const {
    shared_->source.rethrow_failure();
    refuse(zip_file_strerror(file_));
  }

  std::string name_;
  std::shared_ptr<Shared> shared_;
  zip_file_t* file_ = nullptr;
};

class ZipArchive::MemberStream final : public ByteStream {
 public:
  MemberStream(const ZipArchive& archive, const ZipMember& member)
      : ByteStream(archive.name_of(member)), file_(archive, member, 0), member_(member) {}

  int64_t stored_size() const override { return member_.stored_size; }
  int64_t stored_position() const override {
    if (position_ >= member_.size) return member_.stored_size;
    const double part = static_cast<double>(position_) / static_cast<double>(member_.size);
    return static_cast<int64_t>(part * static_cast<double>(member_.stored_size));
  }

 private:
  size_t read_some(std::span<std::byte> out) override {
    if (ended_) return 0;
    const int64_t wanted = std::min(std::ssize(out), member_.size - position_);
    const int64_t got = wanted > 0 ? file_.read_next(out.first(wanted)) : 0;
    position_ += got;
    if (got < wanted) file_.refuse("it is shorter than it claims");
    // The library checks the checksum on the read that finds the end.
    ended_ = position_ == member_.size;
    std::byte extra{};
    if (ended_ && file_.read_next({&extra, 1}) > 0) file_.refuse("it is longer than it claims");
    return got;
  }

  OpenMember file_;
  ZipMember member_;
  int64_t position_ = 0;
  bool ended_ = false;
};

bool is_zip_file(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  const auto file = open_plain_file(path);
  return file->peek(4) == "PK\3\4" || file->peek(4) == "PK\5\6";
}

ZipArchive::ZipArchive(const std::filesystem::path& path)
    : ZipArchive(hindsight::open_seekable(path)) {}

ZipArchive::ZipArchive(Seekable bytes) : shared_(std::make_shared<Shared>(std::move(bytes))) {
  for (const ZipMember& member : shared_->members) {
    if (shared_->by_name.emplace(member.name, &member).second) continue;
    throw InputError("{} has two members named {}; make the archive again", name(),
                     printable(member.name));
  }
}

const std::string& ZipArchive::name() const { return shared_->source.bytes().name; }

int64_t ZipArchive::stored_size() const { return shared_->source.bytes().stored_size; }

std::string ZipArchive::name_of(const ZipMember& member) const {
  return fmt::format("{}/{}", name(), printable(member.name));
}

const std::vector<ZipMember>& ZipArchive::members() const { return shared_->members; }

const ZipMember* ZipArchive::find(std::string_view member) const {
  const auto found = shared_->by_name.find(member);
  return found == shared_->by_name.end() ? nullptr : found->second;
}

std::unique_ptr<ByteStream> ZipArchive::open(const ZipMember& member) const {
  return std::make_unique<MemberStream>(*this, member);
}

Seekable ZipArchive::open_seekable(const ZipMember& member, const Reporter& reporter) const {
  if (member.method == ZipMember::Method::kOther) {
    throw InputError(
        "{} is encrypted, or compressed by other means than deflate; unpack it yourself",
        name_of(member));
  }
  const auto file = std::make_shared<OpenMember>(*this, member, ZIP_FL_COMPRESSED);
  Seekable packed{
      .name = name_of(member),
      .size = member.stored_size,
      .stored_size = std::min(member.stored_size, stored_size()),
      .bytes_per_cursor = shared_->source.bytes().bytes_per_cursor,
      .read = [file](int64_t offset, std::span<std::byte> out) { file->read_at(offset, out); }};
  return member.method == ZipMember::Method::kStored
             ? checked_seekable(std::move(packed), member.crc, reporter)
             : inflated_seekable(std::move(packed), member.size, member.crc, reporter);
}

}  // namespace hindsight
