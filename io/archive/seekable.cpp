#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <zlib.h>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/archive/seekable.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight {
namespace {

/// Gets past `bytes` bytes by having `read_next` fill a buffer with them, piece by piece.
template <typename ReadNext>
void skip_ahead(int64_t bytes, const Reporter& reporter, const ReadNext& read_next) {
  constexpr int64_t kPieceBytes = 1 << 16;
  constexpr int64_t kWorthReporting = 1 << 24;
  if (bytes <= 0) return;
  std::optional<Progress> progress;
  if (bytes >= kWorthReporting) progress.emplace(reporter, "reading through an archive", bytes);
  std::vector<std::byte> piece;
  for (int64_t left = bytes; left > 0; left -= std::ssize(piece)) {
    piece.resize(std::min(left, kPieceBytes));
    read_next(std::span(piece));
    if (progress) progress->advance(std::ssize(piece));
  }
  if (progress) progress->finish();
}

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

namespace {

constexpr int64_t kCursorInputBytes = 16 << 10;
constexpr int64_t kCursorBytes = kCursorInputBytes + (40 << 10);  // zlib's window and tables.

// A place in deflate data. A copy goes on from the same place.
class InflateCursor {
 public:
  InflateCursor() {
    if (inflateInit2(&state_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  InflateCursor(const InflateCursor& other)
      : input_(other.input_),
        fetched_(other.fetched_),
        position_(other.position_),
        crc_(other.crc_) {
    if (inflateCopy(&state_, &other.state_) != Z_OK) throw std::bad_alloc();
  }
  InflateCursor& operator=(const InflateCursor&) = delete;
  ~InflateCursor() { inflateEnd(&state_); }

  int64_t position() const { return position_; }
  uLong crc() const { return crc_; }

  // `out` is under 4 GiB.
  void read(const Seekable& deflated, std::span<std::byte> out) {
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    state_.avail_out = static_cast<uInt>(out.size());
    while (state_.avail_out > 0) {
      if (state_.avail_in == 0 && fetched_ < deflated.size) fetch(deflated);
      state_.next_in = input_.data() + (input_.size() - state_.avail_in);
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status == Z_OK || (status == Z_STREAM_END && state_.avail_out == 0)) continue;
      throw InputError("{} is damaged ({}); copy it again", deflated.name,
                       state_.msg ? state_.msg : "it is shorter than it claims");
    }
    crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(out.data()), out.size());
    position_ += std::ssize(out);
  }

 private:
  void fetch(const Seekable& deflated) {
    input_.resize(std::min(kCursorInputBytes, deflated.size - fetched_));
    deflated.read(fetched_, std::as_writable_bytes(std::span(input_)));
    fetched_ += std::ssize(input_);
    state_.avail_in = static_cast<uInt>(input_.size());
  }

  mutable z_stream state_{};  // inflateCopy does not take its source as const.
  std::vector<Bytef> input_;
  int64_t fetched_ = 0;
  int64_t position_ = 0;
  uLong crc_ = 0;
};

// Each read leaves a cursor where it ends, which the read that starts there takes on. A read from
// anywhere else copies the nearest cursor before it and skips. So the columns of a matrix are found
// in one pass, and each ends where the next begins, ready for the next pass. Landmarks stay put, to
// bound a step back, as in an archive within this one.
class InflatingReader {
 public:
  InflatingReader(Seekable deflated, int64_t size, uint32_t crc, Reporter reporter)
      : deflated_(std::move(deflated)),
        size_(size),
        expected_crc_(crc),
        reporter_(std::move(reporter)) {}

  void read(int64_t offset, std::span<std::byte> out) {
    if (out.empty()) return;
    const std::scoped_lock lock(mutex_);
    if (whole_.empty() && (std::ssize(cursors_) + 1) * kCursorBytes > size_) inflate_whole();
    if (!whole_.empty()) {
      std::copy_n(whole_.begin() + offset, out.size(), out.begin());
      return;
    }
    std::unique_ptr<InflateCursor> cursor = take_cursor(offset);
    skip_ahead(offset - cursor->position(), reporter_,
               [&](std::span<std::byte> piece) { advance(*cursor, piece); });
    advance(*cursor, out);
    const int64_t end = cursor->position();
    if (end < size_) cursors_[end] = std::move(cursor);
  }

 private:
  static constexpr int64_t kMostLandmarks = 64;
  static constexpr int64_t kClosestLandmarks = 1 << 24;

  // Gives up cursors and inflates everything, once they would take more room than the bytes.
  void inflate_whole() {
    cursors_.clear();
    std::vector<std::byte> whole(size_);
    InflateCursor cursor;
    advance(cursor, whole);
    whole_ = std::move(whole);
  }

  std::unique_ptr<InflateCursor> take_cursor(int64_t offset) {
    if (auto exact = cursors_.extract(offset)) return std::move(exact.mapped());
    const InflateCursor* nearest = nullptr;
    for (const auto* known : {&cursors_, &landmarks_}) {
      const auto after = known->upper_bound(offset);
      if (after == known->begin()) continue;
      const InflateCursor* const before = std::prev(after)->second.get();
      if (!nearest || before->position() > nearest->position()) nearest = before;
    }
    return nearest ? std::make_unique<InflateCursor>(*nearest) : std::make_unique<InflateCursor>();
  }

  void advance(InflateCursor& cursor, std::span<std::byte> out) {
    const int64_t spacing = std::max(kClosestLandmarks, size_ / kMostLandmarks);
    while (!out.empty()) {
      const int64_t count = std::min(std::ssize(out), kClosestLandmarks);
      cursor.read(deflated_, out.first(count));
      out = out.subspan(count);
      if (cursor.position() / spacing > std::ssize(landmarks_)) {
        landmarks_[cursor.position()] = std::make_unique<InflateCursor>(cursor);
      }
    }
    if (cursor.position() == size_ && cursor.crc() != expected_crc_) {
      throw InputError("{} is damaged (wrong checksum); copy it again", deflated_.name);
    }
  }

  Seekable deflated_;
  int64_t size_;
  uLong expected_crc_;
  Reporter reporter_;
  std::mutex mutex_;
  std::map<int64_t, std::unique_ptr<InflateCursor>> cursors_;
  std::map<int64_t, std::unique_ptr<InflateCursor>> landmarks_;
  std::vector<std::byte> whole_;
};

}  // namespace

Seekable inflated_seekable(Seekable deflated, int64_t size, uint32_t crc, Reporter reporter) {
  Seekable inflated{.name = deflated.name,
                    .size = size,
                    .stored_size = deflated.stored_size,
                    .bytes_per_cursor = deflated.bytes_per_cursor + kCursorBytes};
  const auto reader =
      std::make_shared<InflatingReader>(std::move(deflated), size, crc, std::move(reporter));
  inflated.read = [reader](int64_t offset, std::span<std::byte> out) { reader->read(offset, out); };
  return inflated;
}

}  // namespace hindsight
