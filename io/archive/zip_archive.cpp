#include <algorithm>
#include <limits>
#include <map>
#include <mutex>

#include <sys/stat.h>
#include <zip.h>

#include <hindsight/core/error.h>
#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/input_file.h>

namespace hindsight {
namespace {

using ZipHandle = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipHandle open_zip(const std::filesystem::path& path) {
  int code = 0;
  ZipHandle handle(zip_open(path.c_str(), ZIP_RDONLY, &code), zip_discard);
  if (handle) return handle;
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  const std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  throw InputError("{} is not a whole zip archive ({}); copy it again", path.string(), cause);
}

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
std::vector<ZipMember> list_members(zip_t* archive, const InputFile& file) {
  std::vector<ZipMember> members;
  uint64_t room = file.size();
  for (int64_t index = 0; index < zip_get_num_entries(archive, 0); ++index) {
    zip_stat_t status;
    if (zip_stat_index(archive, index, 0, &status) != 0 || status.comp_size > room ||
        status.size > std::numeric_limits<int64_t>::max() ||
        (method_of_member(status) == ZipMember::Method::kStored &&
         status.size != status.comp_size)) {
      throw InputError("{} is damaged: its members claim more than it holds; copy it again",
                       file.name());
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
  std::string name;
  std::mutex mutex;  // libzip's handles share one file position.
  ZipHandle handle{nullptr, zip_discard};
  std::vector<ZipMember> members;
  std::map<std::string_view, const ZipMember*> by_name;
};

class ZipArchive::MemberStream final : public ByteStream {
 public:
  MemberStream(const ZipArchive& archive, const ZipMember& member)
      : ByteStream(archive.name_of(member)), shared_(archive.shared_), member_(member) {
    const std::scoped_lock lock(shared_->mutex);
    file_ = zip_fopen_index(shared_->handle.get(), member.index, 0);
    if (!file_) throw InputError("cannot read {}: {}", name(), zip_strerror(shared_->handle.get()));
  }
  ~MemberStream() override {
    const std::scoped_lock lock(shared_->mutex);
    zip_fclose(file_);
  }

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
    const int64_t got = wanted > 0 ? read_from_library(out.first(wanted)) : 0;
    position_ += got;
    if (got < wanted) refuse("it is shorter than it claims");
    // The library checks the checksum on the read that finds the end.
    ended_ = position_ == member_.size;
    std::byte extra{};
    if (ended_ && read_from_library({&extra, 1}) > 0) refuse("it is longer than it claims");
    return got;
  }

  int64_t read_from_library(std::span<std::byte> out) {
    const std::scoped_lock lock(shared_->mutex);
    const int64_t got = zip_fread(file_, out.data(), out.size());
    if (got < 0) refuse(zip_file_strerror(file_));
    return got;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError("{} is damaged ({}); copy it again", name(), cause);
  }

  std::shared_ptr<Shared> shared_;
  ZipMember member_;
  zip_file_t* file_ = nullptr;
  int64_t position_ = 0;
  bool ended_ = false;
};

bool is_zip_file(const std::filesystem::path& path) {
  if (!std::filesystem::is_regular_file(path)) return false;
  const auto file = open_plain_file(path);
  return file->peek(4) == "PK\3\4" || file->peek(4) == "PK\5\6";
}

ZipArchive::ZipArchive(const std::filesystem::path& path) : shared_(std::make_shared<Shared>()) {
  const InputFile file(path);
  shared_->name = file.name();
  shared_->handle = open_zip(path);
  shared_->members = list_members(shared_->handle.get(), file);
  for (const ZipMember& member : shared_->members) {
    if (shared_->by_name.emplace(member.name, &member).second) continue;
    throw InputError("{} has two members named {}; make the archive again", name(),
                     printable(member.name));
  }
}

const std::string& ZipArchive::name() const { return shared_->name; }

std::string ZipArchive::name_of(const ZipMember& member) const {
  return fmt::format("{}/{}", name(), printable(member.name));
}

const std::vector<ZipMember>& ZipArchive::members() const { return shared_->members; }

const ZipMember* ZipArchive::find(std::string_view member) const {
  const auto found = shared_->by_name.find(member);
  return found == shared_->by_name.end() ? nullptr : found->second;
}

std::unique_ptr<ByteStream> ZipArchive::open(const ZipMember& member) const {
  require_plausible_inflation(name_of(member), member.stored_size, member.size);
  return std::make_unique<MemberStream>(*this, member);
}

}  // namespace hindsight
