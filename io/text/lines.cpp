#include <algorithm>
#include <array>
#include <span>

#include <hindsight/io/text/lines.h>

namespace hindsight::text {

LineReader::LineReader(std::unique_ptr<ByteStream> stream)
    : stream_(std::move(stream)), buffer_(size_t{64} << 10U) {
  std::array<std::byte, kUtf8Mark.size()> mark{};
  if (stream_->peek(mark.size()) == kUtf8Mark) stream_->read(mark);
}

bool LineReader::read_more() {
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (std::cmp_greater(end_, kLongestLine)) {
    ++number_;
    refuse("it is longer than {} MiB; put each row on a line of its own", kLongestLine >> 20);
  }
  if (end_ == buffer_.size()) buffer_.resize(std::min<size_t>(2 * end_, kLongestLine + 1));

  const size_t kept = end_;
  end_ += stream_->read(std::as_writable_bytes(std::span(buffer_).subspan(kept)));
  if (end_ == kept) {
    if (kept == 0) return false;
    buffer_[end_++] = '\n';
    return true;
  }
  unify_endings(kept);
  const std::string_view unread(buffer_.data(), end_);
  if (const size_t zero = unread.find('\0', kept); zero != std::string_view::npos) {
    number_ += 1 + std::ranges::count(unread.substr(0, zero), '\n');
    refuse(
        "it holds a zero byte, so the file is binary, damaged, or not UTF-8; save it as UTF-8 "
        "text, or name its --encoding, such as UTF-16");
  }
  return true;
}

void LineReader::unify_endings(size_t from) {
  const std::span fresh(buffer_.data() + from, end_ - from);
  if (!after_return_ && std::memchr(fresh.data(), '\r', fresh.size()) == nullptr) return;
  size_t kept = 0;
  bool after_return = after_return_;
  for (const char letter : fresh) {
    if (letter != '\n' || !after_return) fresh[kept++] = letter == '\r' ? '\n' : letter;
    after_return = letter == '\r';
  }
  after_return_ = after_return;
  end_ = from + kept;
}

}  // namespace hindsight::text
