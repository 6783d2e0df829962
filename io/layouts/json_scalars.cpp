#include <charconv>
#include <istream>
#include <limits>
#include <streambuf>
#include <vector>

#include <nlohmann/json.hpp>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/layouts/json_scalars.h>

namespace hindsight::layouts {
namespace {

constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

class StreamBuffer final : public std::streambuf {
 public:
  StreamBuffer(ByteStream& stream, Progress& progress) : stream_(stream), progress_(progress) {}

 protected:
  int_type underflow() override {
    const int64_t before = stream_.stored_position();
    const size_t got = stream_.read(std::as_writable_bytes(std::span(piece_)));
    progress_.advance(stream_.stored_position() - before);
    setg(piece_.data(), piece_.data(), piece_.data() + got);
    return got == 0 ? traits_type::eof() : traits_type::to_int_type(piece_.front());
  }

 private:
  ByteStream& stream_;
  Progress& progress_;
  std::vector<char> piece_ = std::vector<char>(size_t{1} << 16);
};

class ScalarFinder final : public nlohmann::json::json_sax_t {
 public:
  ScalarFinder(const std::string& name, const JsonVisitor& visit) : name_(name), visit_(visit) {}

  bool null() override { return scalar(kNoNumber); }
  bool boolean(bool value) override { return scalar(value ? 1 : 0); }
  bool number_integer(int64_t value) override { return scalar(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return scalar(static_cast<double>(value)); }
  bool number_float(double value, const std::string&) override { return scalar(value); }
  bool string(std::string& text) override { return scalar(number_in(text)); }
  bool binary(binary_t&) override { return scalar(kNoNumber); }
  bool start_object(size_t) override { return enter(false); }
  bool start_array(size_t) override { return enter(true); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& key) override {
    path_.back().key = key;
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find(' ') + 1);  // The library's name for the error.
    throw InputError("{} is not whole, valid JSON ({}); copy it again", name_, printable(cause));
  }

 private:
  bool scalar(double value) {
    if (!path_.empty()) ++path_.back().index;
    visit_(path_, value);
    return true;
  }

  bool enter(bool list) {
    if (std::ssize(path_) == kDeepestJson) {
      throw InputError("{} is nested over {} deep, as no dataset is", name_, kDeepestJson);
    }
    if (!path_.empty()) ++path_.back().index;
    path_.push_back({.in_list = list});
    return true;
  }

  bool leave() {
    path_.pop_back();
    return true;
  }

  const std::string& name_;
  const JsonVisitor& visit_;
  std::vector<JsonStep> path_;
};

}  // namespace

void for_each_json_scalar(ByteStream& stream, const Reporter& reporter, const JsonVisitor& visit) {
  Progress progress(reporter, "reading JSON", stream.stored_size());
  StreamBuffer buffer(stream, progress);
  std::istream input(&buffer);
  ScalarFinder finder(stream.name(), visit);
  nlohmann::json::sax_parse(input, &finder);
  progress.finish();
}

double number_in(std::string_view text) {
  double value = 0;
  const char* const end = std::to_address(text.end());
  const auto parsed = std::from_chars(std::to_address(text.begin()), end, value);
  return parsed.ec == std::errc() && parsed.ptr == end ? value : kNoNumber;
}

}  // namespace hindsight::layouts
