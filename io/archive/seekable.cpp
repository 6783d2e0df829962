#include <memory>
#include <mutex>
#include <utility>

#include <zlib.h>

#include <hindsight/core/error.h>
#include <hindsight/io/archive/seekable.h>
#include <hindsight/io/archive/skip_ahead.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight {
namespace {

// A read that starts beyond the bytes summed so far reads the gap first, once.
class CheckedReader {
 public:
  CheckedReader(Seekable plain, uint32_t crc, Reporter reporter)
      : plain_(std::move(plain)), expected_crc_(crc), reporter_(std::move(reporter)) {}

  void read(int64_t offset, std::span<std::byte> out) {
    const std::scoped_lock lock(mutex_);
    skip_ahead(offset - summed_, reporter_,
               [&](std::span<std::byte> piece) { read_and_sum(summed_, piece); });
    read_and_sum(offset, out);
  }

 private:
  void read_and_sum(int64_t offset, std::span<std::byte> out) {
    plain_.read(offset, out);
    if (offset + std::ssize(out) > summed_) {
      const std::span<const std::byte> fresh = out.subspan(summed_ - offset);
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(fresh.data()), fresh.size());
      summed_ += std::ssize(fresh);
    }
    if (summed_ == plain_.size && crc_ != expected_crc_) {
      throw InputError("{} is damaged (wrong checksum); copy it again", plain_.name);
    }
  }

  Seekable plain_;
  uLong expected_crc_;
  Reporter reporter_;
  std::mutex mutex_;
  int64_t summed_ = 0;
  uLong crc_ = 0;
};

}  // namespace

std::string Seekable::read_text(int64_t offset, int64_t bytes) const {
  if (bytes > size - offset) {
    throw InputError("{} is cut short at byte {}; copy it again", name, size);
  }
  std::string text(bytes, '\0');
  read(offset, std::as_writable_bytes(std::span(text)));
  return text;
}

Seekable open_seekable(const std::filesystem::path& path) {
  const auto file = std::make_shared<const InputFile>(path);
  return {.name = file->name(),
          .size = file->size(),
          .stored_size = file->size(),
          .read = [file](int64_t offset, std::span<std::byte> out) { file->read(offset, out); }};
}

Seekable checked_seekable(Seekable plain, uint32_t crc, Reporter reporter) {
  const auto reader = std::make_shared<CheckedReader>(plain, crc, std::move(reporter));
  plain.read = [reader](int64_t offset, std::span<std::byte> out) { reader->read(offset, out); };
  return plain;
}

}  // namespace hindsight
