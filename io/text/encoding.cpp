#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include <iconv.h>

#include <hindsight/core/error.h>
#include <hindsight/io/text/encoding.h>

namespace hindsight::text {
namespace {

class Converter {
 public:
  Converter(const char* from, const char* to) : state_(iconv_open(to, from)) {
    if (reinterpret_cast<intptr_t>(state_) == -1)
      throw InputError("there is no encoding named {}", from);
  }
  Converter(const Converter&) = delete;
  Converter& operator=(const Converter&) = delete;
  ~Converter() { iconv_close(state_); }

  // Leaves an unfinished last character in `in`. Returns false on an invalid one.
  bool convert(std::string& in, std::string& out) {
    out.resize(4 * in.size());
    char* from = in.data();
    char* to = out.data();
    size_t unread = in.size();
    size_t room = out.size();
    const bool valid = iconv(state_, &from, &unread, &to, &room) != SIZE_MAX || errno == EINVAL;
    in.erase(0, in.size() - unread);
    out.resize(out.size() - room);
    return valid;
  }

 private:
  iconv_t state_;
};

class DecodedStream final : public ByteStream {
 public:
  DecodedStream(std::unique_ptr<ByteStream> raw, const std::string& encoding)
      : ByteStream(raw->name()),
        raw_(std::move(raw)),
        encoding_(encoding),
        converter_(encoding.c_str(), "UTF-8") {}

  int64_t stored_size() const override { return raw_->stored_size(); }
  int64_t stored_position() const override { return raw_->stored_position(); }

 private:
  size_t read_some(std::span<std::byte> out) override {
    constexpr size_t kStep = size_t{32} << 10U;
    while (ready_.empty()) {
      const size_t kept = coded_.size();
      coded_.resize(kept + kStep);
      const size_t got = raw_->read(std::as_writable_bytes(std::span(coded_).subspan(kept)));
      coded_.resize(kept + got);
      if (coded_.empty()) return 0;
      if (got == 0 || !converter_.convert(coded_, decoded_)) {
        throw InputError("{} is not {} throughout; pass another --encoding", name(), encoding_);
      }
      ready_ = decoded_;
    }
    const size_t count = std::min(out.size(), ready_.size());
    std::memcpy(out.data(), ready_.data(), count);
    ready_.remove_prefix(count);
    return count;
  }

  std::unique_ptr<ByteStream> raw_;
  std::string encoding_;
  Converter converter_;
  std::string coded_;
  std::string decoded_;
  std::string_view ready_;
};

}  // namespace

std::unique_ptr<ByteStream> decoded(std::unique_ptr<ByteStream> stream,
                                    const std::string& encoding) {
  return std::make_unique<DecodedStream>(std::move(stream), encoding);
}

bool is_utf8(std::string_view text) {
  const auto ascii = [](char letter) { return static_cast<unsigned char>(letter) < 0x80; };
  if (std::ranges::all_of(text, ascii)) return true;
  std::string in(text);
  std::string out;
  return Converter("UTF-8", "UTF-32LE").convert(in, out) && in.empty();
}

}  // namespace hindsight::text
