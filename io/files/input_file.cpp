#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include <hindsight/core/error.h>
#include <hindsight/io/disk/opened_files.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight {
namespace {

InputError cannot_read(const std::string& name, int cause) {
  return InputError("cannot read {}: {}", name, std::generic_category().message(cause));
}

}  // namespace

InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()) {
  OpenedFiles::note(path);
  std::error_code error;
  // The size is asked first, because that fails for a pipe, whose opening would block.
  size_ = static_cast<int64_t>(std::filesystem::file_size(path, error));
  if (error == std::errc::not_supported) throw InputError("{} is not a regular file", name_);
  if (error) throw cannot_read(name_, error.value());
  descriptor_ = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throw cannot_read(name_, errno);
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(int64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t got = pread(descriptor_, out.data(), out.size(), offset);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw cannot_read(name_, errno);
    if (got == 0) throw InputError("{} is cut short at byte {}; copy it again", name_, offset);
    offset += got;
    out = out.subspan(got);
  }
}

std::string InputFile::read_all() const {
  std::string text(size_, '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

namespace {

// The bytes of a first character that shows as itself, or else 0. Controls, accents on their own,
// and the blocks of odd spaces and of look-alikes of ASCII do not.
size_t legible_length(std::string_view text) {
  const auto byte = [&](size_t at) { return static_cast<unsigned char>(text[at]); };
  if (byte(0) < 0x80) return text.front() >= ' ' && text.front() <= '~' ? 1 : 0;
  const size_t length = std::countl_one(byte(0));
  if (length < 2 || length > 3 || length > text.size()) return 0;
  unsigned code = byte(0) & (0x7fU >> length);
  for (size_t at = 1; at < length; ++at) {
    if (std::countl_one(byte(at)) != 1) return 0;
    code = (code << 6U) | (byte(at) & 0x3fU);
  }
  const bool legible = length == 2
                           ? (code >= 0xc0 && code < 0x300) || code >= 0x370
                           : (code >= 0x800 && code < 0x2000) || (code > 0x3000 && code < 0xd800);
  return legible ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr size_t kLongest = 100;
  std::string shown;
  size_t at = 0;
  while (at < std::min(text.size(), kLongest)) {
    const size_t length = legible_length(text.substr(at));
    shown += length > 0 ? std::string(text.substr(at, length))
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(text[at]));
    at += std::max<size_t>(length, 1);
  }
  return at < text.size() ? shown + "..." : shown;
}

}  // namespace hindsight
