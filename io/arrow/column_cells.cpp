#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <hindsight/io/arrow/column_cells.h>

namespace hindsight::columnar {
// NOLINTBEGIN(misc-no-recursion): a list or a dictionary holds another array
namespace {

using table::Cell;

constexpr float kNoNumber = std::numeric_limits<float>::quiet_NaN();

// Arrow does not promise that buffers are aligned.
template <typename T>
T value_at(const void* buffer, int64_t index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(buffer) + index * int64_t{sizeof(T)}, sizeof(T));
  return value;
}

bool bit_at(const void* buffer, int64_t index) {
  return ((value_at<uint8_t>(buffer, index / 8) >> (index % 8)) & 1) != 0;
}

// Gives a row's value in the array's first buffer of values.
template <typename T>
auto values_of(const ArrowArray& array) {
  return [buffer = array.buffers[1], first = array.offset](int64_t row) {
    return value_at<T>(buffer, first + row);
  };
}

bool may_have_nulls(const ArrowArray& array) {
  return array.null_count != 0 && array.n_buffers > 0 && array.buffers[0] != nullptr;
}

// The numbers after the colon of a format such as "d:19,4".
std::vector<int> parameters_of(std::string_view format) {
  std::vector<int> numbers;
  const char* const end = std::to_address(format.end());
  for (const char* at = std::find(std::to_address(format.begin()), end, ':'); at != end;)
    at = std::from_chars(at + 1, end, numbers.emplace_back()).ptr;
  return numbers;
}

// Calls `make` with a number of the type that `format` names, if it is one that a cell holds.
template <typename Make>
ReadCell for_number_type(std::string_view format, const Make& make) {
  if (format == "c") return make(int8_t{});
  if (format == "C") return make(uint8_t{});
  if (format == "s") return make(int16_t{});
  if (format == "S") return make(uint16_t{});
  if (format == "i") return make(int32_t{});
  if (format == "I") return make(uint32_t{});
  if (format == "l") return make(int64_t{});
  if (format == "f") return make(float{});
  if (format == "g") return make(double{});
  return nullptr;
}

template <typename T>
ReadCell number_cells(const ArrowArray& array) {
  using Held = std::conditional_t<std::is_integral_v<T>, int64_t, T>;
  return [value = values_of<T>(array)](int64_t row, Cell& cell) { cell = Held{value(row)}; };
}

template <typename Write>
ReadCell written_cells(Write write) {
  return [write, text = std::string()](int64_t row, Cell& cell) mutable {
    text = write(row);
    cell = std::string_view(text);
  };
}

// Values of `T` over a power of ten. Whole ones stay exact, since they may be ids.
template <typename T>
ReadCell scaled_cells(const ArrowArray& array, int scale) {
  __int128 unit = 1;
  for (int digit = 0; digit < std::min(scale, 38); ++digit) unit *= 10;
  return [value = values_of<T>(array), unit, scale, text = std::string()](int64_t row,
                                                                          Cell& cell) mutable {
    const __int128 number = value(row);
    const __int128 whole = number / unit;
    if (scale < 0 || scale > 38 || whole * unit != number) {
      cell = static_cast<double>(static_cast<long double>(number) / std::pow(10.0L, scale));
    } else if (whole == static_cast<int64_t>(whole)) {
      cell = static_cast<int64_t>(whole);
    } else {
      text = fmt::to_string(whole);
      cell = std::string_view(text);
    }
  };
}

struct Int256 {
  __int128 low;
  __int128 high;
};

ReadCell decimal_cells(std::string_view format, const ArrowArray& array) {
  const std::vector<int> parameters = parameters_of(format);
  const int scale = parameters.at(1);
  const int bits = parameters.size() > 2 ? parameters[2] : 128;
  if (bits == 32) return scaled_cells<int32_t>(array, scale);
  if (bits == 64) return scaled_cells<int64_t>(array, scale);
  if (bits == 128) return scaled_cells<__int128>(array, scale);
  return
      [value = values_of<Int256>(array), unit = std::pow(10.0L, scale)](int64_t row, Cell& cell) {
        // With both halves signed, a small negative number loses no digits.
        const auto [low, high] = value(row);
        const long double upper = static_cast<long double>(high) + (low < 0 ? 1 : 0);
        cell = static_cast<double>((std::ldexp(upper, 128) + static_cast<long double>(low)) / unit);
      };
}

// Dates and times are written as pandas writes them, in UTC.
std::string date_text(int64_t days) {
  const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(days))};
  return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()});
}

ReadCell time_cells(std::string_view format, const ArrowArray& array) {
  const char kind = format.at(1);
  const char unit = format.at(2);
  if (kind == 'i') return nullptr;
  if (format == "tdD") {
    return written_cells(
        [days = values_of<int32_t>(array)](int64_t row) { return date_text(days(row)); });
  }
  const int digits = 3 * static_cast<int>(std::string_view("smun").find(unit));
  const int64_t per_second = std::llround(std::pow(10, digits));
  const bool narrow = kind == 't' && digits < 6;
  return written_cells([=, wide_ticks = values_of<int64_t>(array),
                        narrow_ticks = values_of<int32_t>(array)](int64_t row) {
    const int64_t ticks = narrow ? narrow_ticks(row) : wide_ticks(row);
    const int64_t per_day = 86400 * per_second;
    const int64_t days = (ticks / per_day) - (ticks % per_day < 0 ? 1 : 0);
    if (kind == 'd') return date_text(days);
    const int64_t rest = ((ticks % per_day) + per_day) % per_day;
    std::string clock = fmt::format("{:%T}", std::chrono::seconds(rest / per_second));
    if (rest % per_second != 0) clock += fmt::format(".{:0{}}", rest % per_second, digits);
    if (kind == 't') return clock;
    return fmt::format("{} {}", kind == 'D' ? fmt::format("{} days", days) : date_text(days),
                       clock);
  });
}

// Gives where a row's bytes or items begin and end.
template <typename Offset>
auto bounds_of(const ArrowArray& array) {
  return [start = values_of<Offset>(array)](int64_t row) {
    return std::pair<int64_t, int64_t>{start(row), start(row + 1)};
  };
}

template <typename Offset>
ReadCell text_cells(const ArrowArray& array) {
  return [bounds = bounds_of<Offset>(array), letters = static_cast<const char*>(array.buffers[2])](
             int64_t row, Cell& cell) {
    const auto [begin, end] = bounds(row);
    cell = std::string_view(letters + begin, end - begin);
  };
}

// A view has four words: the length, and then the text itself or its start, buffer and place.
ReadCell text_view_cells(const ArrowArray& array) {
  return [buffers = array.buffers, first = array.offset](int64_t row, Cell& cell) {
    const char* view = static_cast<const char*>(buffers[1]) + 16 * (first + row);
    const auto length = value_at<int32_t>(view, 0);
    const char* text = view + 4;
    if (length > 12) {
      text = static_cast<const char*>(buffers[2 + value_at<int32_t>(view, 2)]) +
             value_at<int32_t>(view, 3);
    }
    cell = std::string_view(text, length);
  };
}

// Some writers save text as bytes. Other bytes are shown in hexadecimal.
ReadCell binary_cells(ReadCell as_text) {
  return [as_text = std::move(as_text), hex = std::string()](int64_t row, Cell& cell) mutable {
    as_text(row, cell);
    const auto bytes = std::get<std::string_view>(cell);
    if (std::ranges::none_of(bytes, [](unsigned char byte) { return byte < ' '; })) return;
    hex = "0x";
    for (const char byte : bytes) hex += fmt::format("{:02x}", static_cast<uint8_t>(byte));
    cell = std::string_view(hex);
  };
}

// Sixteen bytes are how Parquet keeps a UUID.
ReadCell fixed_binary_cells(const ArrowArray& array, int64_t size) {
  if (size != 16) {
    return binary_cells([bytes = static_cast<const char*>(array.buffers[1]), first = array.offset,
                         size](int64_t row, Cell& cell) {
      cell = std::string_view(bytes + (first + row) * size, size);
    });
  }
  return written_cells([value = values_of<std::array<uint8_t, 16>>(array)](int64_t row) {
    const std::array<uint8_t, 16> bytes = value(row);
    std::string text = fmt::format("{:02x}", fmt::join(bytes, ""));
    for (const size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
    return text;
  });
}

using Bounds = std::function<std::pair<int64_t, int64_t>(int64_t row)>;

template <typename T>
ReadCell plain_list_cells(const ArrowArray& items, const Bounds& bounds) {
  using Held = std::conditional_t<std::is_integral_v<T>, int64_t, float>;
  return [bounds, item = values_of<T>(items), values = std::vector<Held>()](int64_t row,
                                                                            Cell& cell) mutable {
    const auto [begin, end] = bounds(row);
    values.resize(end - begin);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): Arrow's int8 is a number, not a character
    for (int64_t at = begin; at < end; ++at) values[at - begin] = static_cast<Held>(item(at));
    cell = std::span<const Held>(values);
  };
}

// For items of the rarer types, and for those with nulls, which become NaN.
ReadCell mixed_list_cells(ReadCell item, const Bounds& bounds) {
  return [item = std::move(item), bounds, integers = std::vector<int64_t>(),
          floats = std::vector<float>()](int64_t row, Cell& cell) mutable {
    integers.clear();
    floats.clear();
    const auto add = [&]<typename T>(const T& value) {
      if constexpr (std::is_integral_v<T>) integers.push_back(static_cast<int64_t>(value));
      floats.push_back(kNoNumber);
      if constexpr (std::is_arithmetic_v<T>) floats.back() = static_cast<float>(value);
    };
    for (auto [at, end] = bounds(row); at < end; ++at) {
      item(at, cell);
      std::visit(add, cell);
    }
    cell = integers.size() == floats.size() ? Cell(std::span<const int64_t>(integers))
                                            : Cell(std::span<const float>(floats));
  };
}

ReadCell list_cells(const ArrowSchema& type, const ArrowArray& array, const Bounds& bounds) {
  const ArrowSchema& item_type = *type.children[0];
  const ArrowArray& items = *array.children[0];
  const std::string_view format = item_type.format;
  const bool numbers = format.find_first_of("nbcCsSiIlLefgd") == 0;
  if (!numbers || item_type.dictionary != nullptr) return nullptr;
  const auto plain = [&]<typename T>(T) { return plain_list_cells<T>(items, bounds); };
  const ReadCell cells = may_have_nulls(items) ? nullptr : for_number_type(format, plain);
  return cells ? cells : mixed_list_cells(cells_of(item_type, items), bounds);
}

template <typename Offset>
auto view_bounds_of(const ArrowArray& array) {
  return [start = values_of<Offset>(array), sizes = array.buffers[2],
          first = array.offset](int64_t row) {
    return std::pair<int64_t, int64_t>{start(row),
                                       start(row) + value_at<Offset>(sizes, first + row)};
  };
}

bool is_spark_vector(const ArrowSchema& type) {
  constexpr std::array<std::string_view, 4> kFields{"type", "size", "indices", "values"};
  return std::ranges::equal(std::span(type.children, type.n_children), kFields, {},
                            [](const ArrowSchema* field) {
                              return std::string_view(field->name != nullptr ? field->name : "");
                            });
}

// Spark ML's vectors are just their values, unless they have a size and are sparse.
ReadCell spark_vector_cells(const ArrowSchema& type, const ArrowArray& array) {
  constexpr int64_t kLongest = int64_t{1} << 24;
  const auto field = [&](int at) { return cells_of(*type.children[at], *array.children[at]); };
  return [read = std::array{field(1), field(2), field(3)}, first = array.offset,
          dense = std::vector<float>()](int64_t row, Cell& cell) mutable {
    std::array<Cell, 3> fields;
    for (size_t at = 0; at < fields.size(); ++at) read.at(at)(first + row, fields.at(at));
    const auto* size = std::get_if<int64_t>(&fields.front());
    const auto* places = std::get_if<std::span<const int64_t>>(&fields[1]);
    const auto* values = std::get_if<std::span<const float>>(&fields[2]);
    cell = size == nullptr ? fields[2] : Cell(std::string_view("<damaged vector>"));
    const auto outside = [&](int64_t place) { return place < 0 || place >= *size; };
    if (size == nullptr || places == nullptr || values == nullptr ||
        places->size() != values->size() || *size < 0 || *size > kLongest ||
        std::ranges::any_of(*places, outside)) {
      return;
    }
    dense.assign(*size, 0);
    for (size_t at = 0; at < places->size(); ++at) dense[(*places)[at]] = (*values)[at];
    cell = std::span<const float>(dense);
  };
}

ReadCell nested_cells(const ArrowSchema& type, const ArrowArray& array) {
  const std::string_view format = type.format;
  if (format == "+l") return list_cells(type, array, bounds_of<int32_t>(array));
  if (format == "+L") return list_cells(type, array, bounds_of<int64_t>(array));
  if (format == "+vl") return list_cells(type, array, view_bounds_of<int32_t>(array));
  if (format == "+vL") return list_cells(type, array, view_bounds_of<int64_t>(array));
  if (format == "+s" && is_spark_vector(type)) return spark_vector_cells(type, array);
  if (!format.starts_with("+w:")) return nullptr;
  return list_cells(type, array,
                    [size = parameters_of(format).at(0), first = array.offset](int64_t row) {
                      return std::pair{(first + row) * size, (first + row + 1) * size};
                    });
}

// Without regard to nulls or a dictionary. Empty for a type that no cell can hold.
ReadCell stored_cells(const ArrowSchema& type, const ArrowArray& array) {
  const std::string_view format = type.format;
  switch (format.front()) {
    case 'n':
      return [](int64_t, Cell& cell) { cell = std::monostate(); };
    case 'b':
      return [bits = array.buffers[1], first = array.offset](int64_t row, Cell& cell) {
        cell = bit_at(bits, first + row);
      };
    case 'e':
      return [half = values_of<_Float16>(array)](int64_t row, Cell& cell) {
        cell = static_cast<float>(half(row));
      };
    case 'L':
      return scaled_cells<uint64_t>(array, 0);
    case 'd':
      return decimal_cells(format, array);
    case 't':
      return time_cells(format, array);
    case 'u':
      return text_cells<int32_t>(array);
    case 'U':
      return text_cells<int64_t>(array);
    case 'z':
      return binary_cells(text_cells<int32_t>(array));
    case 'Z':
      return binary_cells(text_cells<int64_t>(array));
    case 'v':
      return format == "vu" ? text_view_cells(array) : binary_cells(text_view_cells(array));
    case 'w':
      return fixed_binary_cells(array, parameters_of(format).at(0));
    case '+':
      return nested_cells(type, array);
    default:
      return for_number_type(format, [&]<typename T>(T) { return number_cells<T>(array); });
  }
}

std::string_view word_for(std::string_view format) {
  if (format == "+s") return "<struct>";
  if (format == "+m") return "<map>";
  return format.find_first_of("lLw") == std::string_view::npos ? "<unknown type>" : "<list>";
}

}  // namespace

ReadCell cells_of(const ArrowSchema& type, const ArrowArray& array) {
  ReadCell cells = stored_cells(type, array);
  if (!cells) {
    return [word = word_for(type.format)](int64_t, Cell& cell) { cell = word; };
  }
  if (type.dictionary != nullptr) {
    cells = [code = std::move(cells), entry = cells_of(*type.dictionary, *array.dictionary)](
                int64_t row, Cell& cell) {
      code(row, cell);
      entry(std::get<int64_t>(cell), cell);
    };
  }
  if (!may_have_nulls(array)) return cells;
  return [cells = std::move(cells), valid = array.buffers[0], first = array.offset](int64_t row,
                                                                                    Cell& cell) {
    if (bit_at(valid, first + row)) {
      cells(row, cell);
    } else {
      cell = std::monostate();
    }
  };
}
// NOLINTEND(misc-no-recursion)

}  // namespace hindsight::columnar
