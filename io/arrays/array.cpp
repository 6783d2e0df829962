#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array.h>
#include <hindsight/io/files/input_file.h>

namespace hindsight {
namespace {

struct Boolean {
  uint8_t byte;
  explicit operator double() const { return byte != 0 ? 1 : 0; }
};

template <typename T, typename Out>
void decode_as(std::span<const std::byte> bytes, Out* out, int64_t stride) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
    T element;
    std::memcpy(&element, &bytes[at], sizeof(T));
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): int8 is a number here
    out[at / sizeof(T) * stride] = static_cast<Out>(element);
  }
}

struct ElementType {
  std::string_view code;
  int64_t bytes;
  void (*decode)(std::span<const std::byte>, double*, int64_t);
  void (*decode_integers)(std::span<const std::byte>, int64_t*, int64_t) = nullptr;
};

template <typename T>
constexpr ElementType element_type(std::string_view code) {
  ElementType type{.code = code, .bytes = sizeof(T), .decode = decode_as<T, double>};
  if constexpr (std::is_integral_v<T>) type.decode_integers = decode_as<T, int64_t>;
  return type;
}

constexpr std::array kElementTypes = {
    element_type<Boolean>("b1"),  element_type<int8_t>("i1"),   element_type<int16_t>("i2"),
    element_type<int32_t>("i4"),  element_type<int64_t>("i8"),  element_type<uint8_t>("u1"),
    element_type<uint16_t>("u2"), element_type<uint32_t>("u4"), element_type<uint64_t>("u8"),
    element_type<_Float16>("f2"), element_type<float>("f4"),    element_type<double>("f8")};

const ElementType& find_element_type(const std::string& name, std::string_view dtype) {
  const std::string_view code = dtype.substr(dtype.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const ElementType& type : kElementTypes) {
    if (type.code == code) return type;
  }
  throw InputError(
      "{} holds {}dtype '{}'; save it as booleans, integers or floats of up to 64 bits", name,
      code.starts_with('O') ? "Python objects, " : "", printable(dtype));
}

}  // namespace

Array::Array(std::string name, ArrayLayout layout, int64_t available_bytes, ByteReader read_bytes,
             int64_t bytes_per_cursor)
    : name_(std::move(name)),
      layout_(std::move(layout)),
      read_bytes_(std::move(read_bytes)),
      bytes_per_cursor_(bytes_per_cursor) {
  const ElementType& type = find_element_type(name_, layout_.dtype);
  element_bytes_ = type.bytes;
  decode_ = type.decode;
  decode_integers_ = type.decode_integers;
  foreign_byte_order_ =
      layout_.dtype.starts_with(std::endian::native == std::endian::little ? '>' : '<');
  if (layout_.shape.empty() || layout_.shape.size() > 2 || std::min(rows(), columns()) < 0) {
    throw InputError("{} has shape {}; save it as a vector or a matrix", name_, shape_text());
  }
  if (columns() > 0 && rows() > available_bytes / element_bytes_ / columns()) {
    throw InputError("{} is cut short: {} bytes cannot hold shape {} of dtype '{}'; copy it again",
                     name_, available_bytes, shape_text(), layout_.dtype);
  }
}

// It counts two sets of cursors, since a pass that was broken off leaves its own behind.
int64_t Array::held_bytes() const {
  if (!layout_.fortran_order || size() == 0) return 0;
  return 2 * columns() * std::min(bytes_per_cursor_, rows() * element_bytes_);
}

std::string Array::shape_text() const {
  return fmt::format("({}{})", fmt::join(layout_.shape, ", "),
                     layout_.shape.size() == 1 ? "," : "");
}

Array Array::transposed() const {
  Array other = *this;
  other.layout_.shape = {columns(), rows()};
  other.layout_.fortran_order = !layout_.fortran_order;
  return other;
}

template <typename T>
void Array::read_decoded(int64_t first_row, std::span<T> out, Decoder<T> decode) const {
  if (out.empty()) return;
  // In Fortran order each column is a run of bytes of its own.
  const int64_t runs = layout_.fortran_order ? columns() : 1;
  std::vector<std::byte> bytes(std::ssize(out) / runs * element_bytes_);
  for (int64_t run = 0; run < runs; ++run) {
    const int64_t first =
        layout_.fortran_order ? (run * rows()) + first_row : first_row * columns();
    read_bytes_(first * element_bytes_, bytes);
    if (foreign_byte_order_) {
      for (auto element = bytes.begin(); element != bytes.end(); element += element_bytes_) {
        std::reverse(element, element + element_bytes_);
      }
    }
    decode(bytes, &out[run], runs);
  }
}

void Array::read_rows(int64_t first_row, std::span<double> out) const {
  read_decoded(first_row, out, decode_);
}

void Array::read_integer_rows(int64_t first_row, std::span<int64_t> out) const {
  if (!integral()) throw InputError("{} does not hold integers", name_);
  read_decoded(first_row, out, decode_integers_);
  if (!layout_.dtype.ends_with("u8")) return;
  const auto wrapped = std::ranges::find_if(out, [](int64_t value) { return value < 0; });
  if (wrapped == out.end()) return;
  throw InputError("{} holds {} in row {}; renumber its values to lie below 2^63", name_,
                   static_cast<uint64_t>(*wrapped),
                   first_row + ((wrapped - out.begin()) / columns()));
}

void Array::for_each_block(const BlockVisitor& visit) const {
  if (size() == 0) return;
  constexpr int64_t kBlockElements = 1 << 14;
  constexpr int64_t kShortestFortranRun = 256;
  const int64_t block_rows =
      std::max(kBlockElements / columns(), layout_.fortran_order ? kShortestFortranRun : 1);
  std::vector<double> block;
  for (int64_t first = 0; first < rows(); first += block_rows) {
    block.resize(std::min(block_rows, rows() - first) * columns());
    read_rows(first, block);
    visit(first, block);
  }
}

std::vector<double> Array::read_all() const {
  std::vector<double> values(size());
  read_rows(0, values);
  return values;
}

}  // namespace hindsight
