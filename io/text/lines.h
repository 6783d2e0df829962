#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/archive/byte_stream.h>

namespace hindsight::text {

inline constexpr int64_t kLongestLine = int64_t{64} << 20;

/// What some programs put before UTF-8.
inline constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";

/// The lines of a text in UTF-8, whether they end in LF, CRLF or CR. Throws InputError on a line
/// longer than kLongestLine, and on a zero byte, which no text has.
class LineReader {
 public:
  explicit LineReader(std::unique_ptr<ByteStream> stream);

  /// Returns false at the end. `line` has no ending, and lasts until the next call.
  bool next(std::string_view& line) {
    const char* end = find_ending();
    while (end == nullptr) {
      if (!read_more()) return false;
      end = find_ending();
    }
    line = {buffer_.data() + begin_, end};
    begin_ += line.size() + 1;
    ++number_;
    return true;
  }

  /// For a caller that finds the end of a line as it parses it: what has been read ahead, and a way
  /// to pass the line of `bytes` bytes, its LF included, that this begins with.
  std::string_view ahead() const { return {buffer_.data() + begin_, end_ - begin_}; }
  void pass_line(size_t bytes) {
    begin_ += bytes;
    ++number_;
  }

  /// Of the last line, from 1.
  int64_t number() const { return number_; }
  const ByteStream& stream() const { return *stream_; }

  /// Throws an InputError that names the file and the last line.
  template <typename... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) const {
    throw InputError("{}, line {}: {}", stream_->name(), number_,
                     fmt::format(message, std::forward<Args>(args)...));
  }

 private:
  const char* find_ending() const {
    return static_cast<const char*>(std::memchr(buffer_.data() + begin_, '\n', end_ - begin_));
  }
  bool read_more();
  void unify_endings(size_t from);

  std::unique_ptr<ByteStream> stream_;
  std::vector<char> buffer_;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool after_return_ = false;
  int64_t number_ = 0;
};

}  // namespace hindsight::text
