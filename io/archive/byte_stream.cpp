#include <algorithm>
#include <new>
#include <vector>

#include <zlib.h>

#include <hindsight/core/error.h>
#include <hindsight/io/archive/byte_stream.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight {
namespace {

class PlainFileStream final : public ByteStream {
 public:
  explicit PlainFileStream(const std::filesystem::path& path)
      : ByteStream(path.string()), file_(path) {}

  int64_t stored_size() const override { return file_.size(); }
  int64_t stored_position() const override { return position_; }

 private:
  size_t read_some(std::span<std::byte> out) override {
    const int64_t count = std::min(std::ssize(out), file_.size() - position_);
    file_.read(position_, out.first(count));
    position_ += count;
    return count;
  }

  InputFile file_;
  int64_t position_ = 0;
};

}  // namespace

size_t ByteStream::fill(std::span<std::byte> out) {
  size_t filled = 0;
  while (filled < out.size()) {
    const size_t got = read_some(out.subspan(filled));
    if (got == 0) break;
    filled += got;
  }
  return filled;
}

size_t ByteStream::read(std::span<std::byte> out) {
  const size_t known = std::min(out.size(), peeked_.size());
  std::ranges::copy(std::as_bytes(std::span(peeked_)).first(known), out.begin());
  peeked_.erase(0, known);
  return known + fill(out.subspan(known));
}

std::string_view ByteStream::peek(size_t bytes) {
  if (const size_t known = peeked_.size(); known < bytes) {
    std::string more(bytes - known, '\0');
    peeked_.append(more, 0, fill(std::as_writable_bytes(std::span(more))));
  }
  return std::string_view(peeked_).substr(0, bytes);
}

std::string ByteStream::read_all(int64_t most_bytes) {
  std::string all;
  std::string piece(size_t{1} << 16, '\0');
  while (const size_t got = read(std::as_writable_bytes(std::span(piece)))) {
    all.append(piece, 0, got);
    if (std::ssize(all) > most_bytes) {
      throw InputError("{} is over {} bytes long, the limit for a file of its kind", name_,
                       most_bytes);
    }
  }
  return all;
}

std::unique_ptr<ByteStream> open_plain_file(const std::filesystem::path& path) {
  return std::make_unique<PlainFileStream>(path);
}

std::unique_ptr<ByteStream> open_stream(const std::filesystem::path& path) {
  return gunzip_if_needed(open_plain_file(path));
}

int64_t most_inflated_size(int64_t stored) {
  constexpr int64_t kNeverOverflows = int64_t{1} << 50;
  return kInflationAllowance + (std::min(stored, kNeverOverflows) * kMostInflation);
}

void require_plausible_inflation(std::string_view name, int64_t stored, int64_t inflated) {
  if (inflated <= most_inflated_size(stored)) return;
  throw InputError(
      "{} inflates from {} bytes to over {} times as many; if it is sound, unpack it yourself",
      name, stored, kMostInflation);
}

namespace {

class GzipStream final : public ByteStream {
 public:
  explicit GzipStream(std::unique_ptr<ByteStream> packed)
      : ByteStream(packed->name()), packed_(std::move(packed)) {
    constexpr int kExpectGzipHeader = 16;
    if (inflateInit2(&state_, MAX_WBITS + kExpectGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  ~GzipStream() override { inflateEnd(&state_); }

  int64_t stored_size() const override { return packed_->stored_size(); }
  int64_t stored_position() const override { return packed_->stored_position(); }

 private:
  size_t read_some(std::span<std::byte> out) override {
    const auto room = static_cast<uInt>(std::min(out.size(), size_t{1} << 24));
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    state_.avail_out = room;
    while (state_.avail_out == room) {
      if (between_parts_ && !start_next_part()) return 0;
      const bool more = has_input();
      const int status = inflate(&state_, Z_NO_FLUSH);
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status == Z_BUF_ERROR && !more) {
        throw InputError("{} is cut short; copy it again", name());
      }
      if (status != Z_OK && status != Z_STREAM_END) {
        throw InputError("{} is damaged ({}); copy it again", name(),
                         state_.msg ? state_.msg : zError(status));
      }
      between_parts_ = status == Z_STREAM_END;
    }
    inflated_ += room - state_.avail_out;
    require_plausible_inflation(name(), stored_size(), inflated_);
    return room - state_.avail_out;
  }

  bool has_input() {
    if (state_.avail_in == 0) {
      state_.next_in = reinterpret_cast<Bytef*>(input_.data());
      state_.avail_in = static_cast<uInt>(packed_->read(input_));
    }
    return state_.avail_in > 0;
  }

  // Zeros may pad a file after its last part.
  bool start_next_part() {
    for (; has_input(); ++state_.next_in, --state_.avail_in) {
      if (*state_.next_in != 0) return inflateReset(&state_) == Z_OK;
    }
    return false;
  }

  std::unique_ptr<ByteStream> packed_;
  std::vector<std::byte> input_ = std::vector<std::byte>(size_t{1} << 16);
  z_stream state_{};
  bool between_parts_ = false;
  int64_t inflated_ = 0;
};

}  // namespace

std::unique_ptr<ByteStream> gunzip_if_needed(std::unique_ptr<ByteStream> stream) {
  if (stream->peek(2) != "\x1f\x8b") return stream;
  return std::make_unique<GzipStream>(std::move(stream));
}

}  // namespace hindsight
