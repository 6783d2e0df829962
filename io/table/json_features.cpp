#include <algorithm>
#include <istream>
#include <memory>
#include <span>
#include <streambuf>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include <hindsight/core/error.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/table/sparse_features.h>

namespace hindsight::table {
namespace {

class StreamBuffer final : public std::streambuf {
 public:
  explicit StreamBuffer(std::unique_ptr<ByteStream> stream) : stream_(std::move(stream)) {}

 protected:
  int_type underflow() override {
    const size_t count = stream_->read(std::as_writable_bytes(std::span(bytes_)));
    setg(bytes_.data(), bytes_.data(), bytes_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(bytes_.front());
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  std::vector<char> bytes_ = std::vector<char>(size_t{64} << 10U);
};

// Whatever is not an object of lists of columns is refused as it begins, so nothing nests.
class ColumnLists final : public nlohmann::json::json_sax_t {
 public:
  ColumnLists(ListedFeatures& listed, IdDictionary& ids) : listed_(listed), ids_(ids) {}

  bool start_object(size_t) override { return depth_++ == 0 || refuse("an object"); }
  bool end_object() override { return true; }

  bool key(std::string& id) override {
    try {
      node_ = ids_.add(text::trimmed(id));
    } catch (const InputError& fault) {
      throw InputError("{}: {}", listed_.name, fault.what());
    }
    if (listed_.nodes.insert(node_)) return true;
    throw InputError("{}: node '{}' is listed twice; keep one", listed_.name, printable(id));
  }

  bool start_array(size_t) override {
    length_ = 0;
    return depth_++ == 1 || refuse("a list");
  }
  bool end_array() override {
    --depth_;
    shortest_ = std::min(shortest_, length_);
    longest_ = std::max(longest_, length_);
    return true;
  }

  bool number_unsigned(uint64_t column) override {
    if (depth_ != 2 || std::cmp_greater_equal(column, kMostSparseColumns)) {
      return refuse(std::to_string(column));
    }
    listed_.add(node_, static_cast<int32_t>(column), 1);
    ++length_;
    return true;
  }
  bool number_integer(int64_t number) override { return refuse(std::to_string(number)); }
  bool number_float(double, const std::string& text) override { return refuse(printable(text)); }
  bool string(std::string& text) override { return refuse('"' + printable(text) + '"'); }
  bool boolean(bool value) override { return refuse(value ? "true" : "false"); }
  bool null() override { return refuse("null"); }
  bool binary(binary_t&) override { return refuse("binary data"); }

  bool parse_error(size_t byte, const std::string& token,
                   const nlohmann::json::exception& fault) override {
    // The library's message ends in its diagnosis, unless it quotes the token at any length.
    std::string_view cause = fault.what();
    cause = cause.substr(0, cause.find("; last read"));
    cause.remove_prefix(cause.find(" - ") == std::string_view::npos ? cause.size()
                                                                    : cause.find(" - ") + 3);
    const std::string_view last =
        std::string_view(token).substr(std::max<size_t>(token.size(), 20) - 20);
    throw InputError("{} is not valid JSON at byte {}, near '{}': {}; mend it, or save it again",
                     listed_.name, byte, printable(last),
                     cause.empty() ? "out of range" : printable(cause));
  }

  // Lists of one length that must repeat numbers are rows of values, not of columns.
  bool are_dense_rows() const {
    return shortest_ == longest_ && longest_ > listed_.width && listed_.nodes.size() > 1;
  }

 private:
  bool refuse(std::string_view found) const {
    const bool at_node = listed_.nodes.contains(node_);
    throw InputError(
        "{}{} has {}; expected an object from each id to a list of column numbers, from 0 to {}",
        listed_.name, at_node ? fmt::format(": node '{}'", printable(ids_.text(node_))) : "", found,
        kMostSparseColumns - 1);
  }

  ListedFeatures& listed_;
  IdDictionary& ids_;
  int depth_ = 0;
  IdCode node_ = 0;
  int64_t length_ = 0;
  int64_t shortest_ = INT64_MAX;
  int64_t longest_ = 0;
};

}  // namespace

bool is_json(const text::TextFile& file) {
  const std::string beginning = file.beginning();
  const size_t first = beginning.find_first_not_of(" \t\r\n");
  return text::extension_of(file.name) == ".json" ||
         (first != std::string::npos && beginning[first] == '{' &&
          beginning.find(':') != std::string::npos);
}

ListedFeatures read_json_features(const text::TextFile& file, IdDictionary& ids,
                                  const LoadOptions& options) {
  ListedFeatures listed{.name = file.name, .entries = EdgeSpool(true, options.disk)};
  StreamBuffer buffer(file.read(options.reporter));
  std::istream input(&buffer);
  ColumnLists lists(listed, ids);
  nlohmann::json::sax_parse(input, &lists);
  if (lists.are_dense_rows()) {
    throw InputError(
        "{}: its lists are of one length and repeat numbers, so they hold values and not column "
        "numbers; save such features as a table",
        file.name);
  }
  return listed;
}

}  // namespace hindsight::table
