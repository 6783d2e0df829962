#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>
#include <utility>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/text/encoding.h>

namespace hindsight {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr int64_t kNpyVersionEnd = 8;
constexpr int64_t kLongestNpyHeader = 1 << 20;

// Parses the Python literal {'descr': '<f4', 'fortran_order': False, 'shape': (3, 4), }.
class NpyHeaderParser {
 public:
  NpyHeaderParser(std::string_view file, std::string_view header)
      : file_(file), header_(header), rest_(header) {}

  ArrayLayout parse() {
    std::optional<std::string> dtype;
    std::optional<bool> fortran_order;
    std::optional<std::vector<int64_t>> shape;
    expect("{");
    parse_list("}", [&] {
      const std::string key = parse_text();
      expect(":");
      if (key == "descr") {
        if (accept("[")) throw InputError("{} holds records; save one plain array", file_);
        dtype = parse_text();
      } else if (key == "fortran_order") {
        fortran_order = accept("True");
        if (!*fortran_order) expect("False");
      } else if (key == "shape") {
        shape = parse_shape();
      } else {
        fail();
      }
    });
    if (!dtype || !fortran_order || !shape) fail();
    return {.dtype = *dtype, .shape = *shape, .fortran_order = *fortran_order};
  }

 private:
  [[noreturn]] void fail() const {
    throw InputError("{} has a damaged header; save it again with numpy.save. The header is: {}",
                     file_, printable(header_.substr(0, header_.find_last_not_of(" \n") + 1)));
  }

  bool accept(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  template <typename ParseItem>
  void parse_list(std::string_view closer, const ParseItem& parse_item) {
    while (!accept(closer)) {
      parse_item();
      if (accept(closer)) return;
      expect(",");
    }
  }

  std::string parse_text() {
    const bool single_quotes = accept("'");
    if (!single_quotes) expect("\"");
    const size_t end = rest_.find(single_quotes ? '\'' : '"');
    if (end == std::string_view::npos) fail();
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::vector<int64_t> parse_shape() {
    std::vector<int64_t> shape;
    expect("(");
    parse_list(")", [&] {
      const auto [end, error] = std::from_chars(std::to_address(rest_.begin()),
                                                std::to_address(rest_.end()), shape.emplace_back());
      if (error != std::errc()) fail();
      rest_.remove_prefix(end - rest_.data());
      accept("L");  // Python 2's long integers.
    });
    return shape;
  }

  std::string_view file_;
  std::string_view header_;
  std::string_view rest_;
};

}  // namespace

Array open_npy(const std::filesystem::path& path) { return open_npy(open_seekable(path)); }

NpyHeader read_npy_header(const Seekable& file) {
  const std::string start = file.read_text(0, std::min(kNpyVersionEnd, file.size));
  if (std::ssize(start) < kNpyVersionEnd || !start.starts_with(kNpyMagic)) {
    throw InputError("{} is not a .npy file: it starts with '{}'; save it with numpy.save",
                     file.name, printable(start));
  }
  const int version = static_cast<unsigned char>(start[kNpyMagic.size()]);
  if (version < 1 || version > 3) {
    throw InputError("{} has .npy version {}; only 1 to 3 are known", file.name, version);
  }
  const std::string length = file.read_text(kNpyVersionEnd, version == 1 ? 2 : 4);
  int64_t header_bytes = 0;
  for (size_t i = 0; i < length.size(); ++i) {
    header_bytes += int64_t{static_cast<unsigned char>(length[i])} << (8 * i);
  }
  const int64_t header_start = kNpyVersionEnd + std::ssize(length);
  const int64_t data_start = header_start + header_bytes;
  if (header_bytes > kLongestNpyHeader && data_start <= file.size) {
    throw InputError("{} has a header of {} bytes; save one plain array", file.name, header_bytes);
  }
  const std::string header = file.read_text(header_start, header_bytes);
  return {NpyHeaderParser(file.name, header).parse(), data_start};
}

Array open_npy(const Seekable& file) {
  NpyHeader header = read_npy_header(file);
  const int64_t data_start = header.data_start;
  Array array(
      file.name, std::move(header.layout), file.size - data_start,
      [read = file.read, data_start](int64_t offset, std::span<std::byte> out) {
        read(data_start + offset, out);
      },
      file.bytes_per_cursor);
  // A checksum is checked at the last byte, which a header damaged into a smaller shape would hide.
  if (data_start + array.bytes() < file.size) file.read_text(file.size - 1, 1);
  return array;
}

std::string npy_header(const ArrayLayout& layout) {
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({},)}}", layout.dtype,
                  layout.fortran_order ? "True" : "False", fmt::join(layout.shape, ", "));
  constexpr size_t kAlignment = 64;
  while ((kNpyVersionEnd + 2 + header.size() + 1) % kAlignment != 0) header += ' ';
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() % 256),
                                          static_cast<char>(header.size() / 256)};
  return std::string(kNpyMagic) + version_and_length + header;
}

std::optional<std::vector<std::string>> read_npy_strings(const Seekable& file) {
  constexpr int64_t kMostStringBytes = int64_t{16} << 20;
  if (file.size > kMostStringBytes) return std::nullopt;
  const auto [layout, data_start] = read_npy_header(file);
  const std::string_view dtype = layout.dtype;
  if (layout.shape.size() != 1 || dtype.size() < 3 || (dtype[1] != 'U' && dtype[1] != 'S')) {
    return std::nullopt;
  }
  int32_t letters = 0;
  std::from_chars(&dtype[2], std::to_address(dtype.end()), letters);
  const bool wide = dtype[1] == 'U';
  const int64_t size = int64_t{letters} * (wide ? 4 : 1);
  const int64_t count = layout.shape.front();
  if (size <= 0 || count < 0 || count > (file.size - data_start) / size) return std::nullopt;

  const std::string all = file.read_text(data_start, file.size - data_start);
  const char* const wide_encoding = dtype[0] == '>' ? "UTF-32BE" : "UTF-32LE";
  std::vector<std::string> strings;
  for (int64_t i = 0; i < count; ++i) {
    std::optional<std::string> one =
        text::recoded(all.substr(i * size, size), wide ? wide_encoding : "UTF-8", "UTF-8");
    if (!one) return std::nullopt;
    one->erase(one->find_last_not_of('\0') + 1);
    strings.push_back(std::move(*one));
  }
  return strings;
}

}  // namespace hindsight
