#include <istream>
#include <limits>
#include <streambuf>
#include <vector>

#include <nlohmann/json.hpp>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/json_scalars.h>
#include <hindsight/io/text/numbers.h>

namespace hindsight::text {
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
  ScalarFinder(const std::string& name, const JsonVisitor& visit, const JsonEndVisitor& visit_end)
      : name_(name), visit_(visit), visit_end_(visit_end) {}

  bool null() override { return scalar(kNoNumber, "null"); }
  bool boolean(bool value) override { return scalar(value ? 1 : 0, value ? "true" : "false"); }
  bool number_integer(int64_t value) override { return scalar(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return scalar(static_cast<double>(value)); }
  bool number_float(double value, const std::string& text) override { return scalar(value, text); }
  bool string(std::string& text) override {
    return scalar(parse_double(text).value_or(kNoNumber), '"' + text + '"');
  }
  bool binary(binary_t&) override { return scalar(kNoNumber, "binary data"); }
  bool start_object(size_t) override { return enter(false); }
  bool start_array(size_t) override { return enter(true); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& key) override {
    path_.back().key = key;
    return true;
  }

  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    // The library's name for the error comes first, and what it was parsing in the middle.
    std::string cause = error.what();
    cause.erase(0, cause.find(' ') + 1);
    if (const size_t dash = cause.find(" - "); dash != std::string::npos)
      cause.erase(cause.find(": "), dash - cause.find(": "));
    throw InputError("{} is not valid JSON, or not whole ({}); mend it, or copy it again", name_,
                     printable(cause));
  }

 private:
  bool scalar(double value, std::string_view written = {}) {
    if (!path_.empty()) ++path_.back().index;
    visit_(path_, value, written);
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
    if (visit_end_) visit_end_(path_);
    path_.pop_back();
    return true;
  }

  const std::string& name_;
  const JsonVisitor& visit_;
  const JsonEndVisitor& visit_end_;
  std::vector<JsonStep> path_;
};

}  // namespace

void for_each_json_scalar(ByteStream& stream, const Reporter& reporter, const JsonVisitor& visit,
                          const JsonEndVisitor& visit_end) {
  Progress progress(reporter, "reading JSON", stream.stored_size());
  StreamBuffer buffer(stream, progress);
  std::istream input(&buffer);
  ScalarFinder finder(stream.name(), visit, visit_end);
  nlohmann::json::sax_parse(input, &finder);
  progress.finish();
}

}  // namespace hindsight::text
