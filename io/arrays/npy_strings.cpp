#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <memory>
#include <string_view>

#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/text/encoding.h>

namespace hindsight {
namespace {

constexpr int64_t kMostStringBytes = int64_t{16} << 20;
constexpr char32_t kLastCodePoint = 0x10ffff;

std::optional<std::string> utf8_of_code_points(std::string bytes, bool foreign_byte_order) {
  std::u32string points(bytes.size() / sizeof(char32_t), U'\0');
  for (auto at = bytes.begin(); foreign_byte_order && at != bytes.end(); at += sizeof(char32_t)) {
    std::reverse(at, at + sizeof(char32_t));
  }
  std::memcpy(points.data(), bytes.data(), bytes.size());
  const auto invalid = [](char32_t point) {
    return point > kLastCodePoint || (point >= 0xd800 && point < 0xe000);
  };
  if (std::ranges::any_of(points, invalid)) return std::nullopt;
  // The standard library's one conversion that is neither deprecated nor tied to a locale.
  const std::u8string text = std::filesystem::path(points).u8string();
  return std::string(text.begin(), text.end());
}

}  // namespace

std::optional<std::vector<std::string>> read_npy_strings(const Seekable& file) {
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
  const bool foreign = dtype[0] == (std::endian::native == std::endian::little ? '>' : '<');
  std::vector<std::string> strings;
  for (int64_t i = 0; i < count; ++i) {
    std::optional<std::string> one = all.substr(i * size, size);
    if (wide) one = utf8_of_code_points(*one, foreign);
    if (!one || !text::is_utf8(*one)) return std::nullopt;
    one->erase(one->find_last_not_of('\0') + 1);
    strings.push_back(std::move(*one));
  }
  return strings;
}

}  // namespace hindsight
