#include <algorithm>
#include <string>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/archive/zip_archive.h>
#include <hindsight/io/fetch/free_space.h>
#include <hindsight/io/fetch/unpack.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight::fetch {
namespace {

constexpr int64_t kMostUnpackedMembers = 10'000;

// Also refuses an archive that must not be unpacked.
int64_t unpacked_bytes(const ZipArchive& archive) {
  if (std::ssize(archive.members()) > kMostUnpackedMembers) {
    throw InputError("{} has {} members, over the limit of {}; replace it", archive.name(),
                     archive.members().size(), kMostUnpackedMembers);
  }
  int64_t bytes = 0;
  for (const ZipMember& member : archive.members()) {
    if (!stays_inside(member.name)) {
      throw InputError("{} has a member '{}', which would land outside its folder; replace it",
                       archive.name(), printable(member.name));
    }
    if (member.kind == ZipMember::Kind::kOther) {
      throw InputError("{} has a member '{}', which is a link or a device; replace it",
                       archive.name(), printable(member.name));
    }
    require_plausible_inflation(archive.name_of(member), member.stored_size, member.size);
    bytes += member.size;
  }
  return bytes;
}

void unpack_member(const ZipArchive& archive, const ZipMember& member,
                   const std::filesystem::path& path, Progress& progress) {
  const bool is_folder = member.kind == ZipMember::Kind::kFolder;
  std::error_code error;
  std::filesystem::create_directories(is_folder ? path : path.parent_path(), error);
  if (!error && !is_folder && std::filesystem::exists(path, error)) {
    error = std::make_error_code(std::errc::file_exists);
  }
  if (error) throw InputError("cannot unpack {}: {}", archive.name_of(member), error.message());
  if (is_folder) return;

  const auto stream = archive.open(member);
  std::vector<char> block(std::clamp<int64_t>(member.size, 1, kMiB));
  write_file_atomically(path, [&](std::ostream& out) {
    while (const size_t got = stream->read(std::as_writable_bytes(std::span(block)))) {
      out.write(block.data(), static_cast<std::streamsize>(got));
      progress.advance(static_cast<int64_t>(got));
    }
  });
}

}  // namespace

bool stays_inside(std::string_view member_name) {
  const std::filesystem::path path(member_name);
  return !path.empty() && path.is_relative() && std::ranges::find(path, "..") == path.end();
}

void unpack_zip(const std::filesystem::path& zip, const std::filesystem::path& folder,
                const Reporter& reporter) {
  const ZipArchive archive(zip);
  const int64_t bytes = unpacked_bytes(archive);
  require_free_space(folder, bytes);
  const std::string task = "unpacking " + zip.filename().string();
  Progress progress(reporter, task, bytes);
  write_folder_atomically(folder, [&](const std::filesystem::path& draft) {
    for (const ZipMember& member : archive.members()) {
      unpack_member(archive, member, draft / member.name, progress);
    }
  });
  progress.finish();
}

}  // namespace hindsight::fetch
