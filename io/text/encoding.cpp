#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <string>
#include <utility>

#include <iconv.h>
#ifdef HINDSIGHT_HAS_ICU
#include <unicode/normalizer2.h>
#endif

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

std::optional<std::string> recoded(std::string text, const char* from, const char* to) {
  std::string out;
  if (!Converter(from, to).convert(text, out) || !text.empty()) return std::nullopt;
  return out;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

bool is_utf8(std::string_view text) {
  if (is_ascii(text)) return true;
  thread_local Converter converter("UTF-8", "UTF-32LE");
  std::string in(text);
  std::string out;
  return converter.convert(in, out) && in.empty();
}

std::string normalized(std::string_view text, [[maybe_unused]] Form form) {
#ifdef HINDSIGHT_HAS_ICU
  using icu::Normalizer2;
  constexpr std::array kForms{Normalizer2::getNFCInstance, Normalizer2::getNFDInstance,
                              Normalizer2::getNFKCCasefoldInstance};
  UErrorCode status = U_ZERO_ERROR;
  std::string out;
  icu::StringByteSink<std::string> sink(&out);
  if (const Normalizer2* normalizer = kForms.at(static_cast<size_t>(form))(status))
    normalizer->normalizeUTF8(0, text, sink, nullptr, status);
  if (status <= U_ZERO_ERROR) return out;
#endif
  return std::string(text);
}

}  // namespace hindsight::text
