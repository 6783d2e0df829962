#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <fstream>
#include <sstream>

#include <fmt/format.h>
#include <unistd.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/control_groups.h>

namespace hindsight {
namespace {

constexpr std::array<std::string_view, 5> kBinaryUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
constexpr int kLargestUnit = kBinaryUnits.size() - 1;

constexpr int64_t binary_unit(int power) { return int64_t{1} << (10 * power); }

std::string_view without_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

std::optional<int64_t> unit_bytes(std::string_view name) {
  std::string unit(name);
  for (char& letter : unit) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  if (unit.empty() || unit == "b") return 1;
  const size_t prefix = std::string_view("kmgt").find(unit.front());
  const std::string_view rest = std::string_view(unit).substr(1);
  if (prefix == std::string_view::npos || !(rest.empty() || rest == "ib" || rest == "b")) return {};
  int64_t bytes = 1;
  for (size_t power = 0; power <= prefix; ++power) bytes *= rest == "b" ? 1000 : 1024;
  return bytes;
}

// The whole bytes in 0.`digits` of a unit. In integers, since 0.29 * 100 is below 29 in binary.
int64_t fraction_of(int64_t unit, std::string_view digits) {
  int64_t bytes = 0;
  for (; !digits.empty(); digits.remove_suffix(1)) {
    bytes = (bytes + (digits.back() - '0') * unit) / 10;
  }
  return bytes;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<int64_t> parse_bytes(std::string_view text) {
  text = without_spaces(text);
  const std::string_view whole = take_digits(text);
  std::string_view fraction;
  if (text.starts_with('.')) {
    text.remove_prefix(1);
    fraction = take_digits(text);
  }
  const std::optional<int64_t> unit = unit_bytes(without_spaces(text));
  if (!unit || (whole.empty() && fraction.empty())) return {};
  // "1.5" is a forgotten unit, not a byte and a half.
  if (*unit == 1 && !fraction.empty()) return {};
  int64_t count = 0;
  if (!whole.empty() &&
      std::from_chars(whole.data(), whole.data() + whole.size(), count).ec != std::errc()) {
    return {};
  }
  const int64_t part = fraction_of(*unit, fraction);
  if (count > (INT64_MAX - part) / *unit) return {};
  return count * *unit + part;
}

std::string exact_bytes(int64_t bytes) {
  int power = bytes == 0 ? 0 : kLargestUnit;
  while (bytes % binary_unit(power) != 0) --power;
  return fmt::format("{}{}", bytes / binary_unit(power), kBinaryUnits[power]);
}

std::string readable_bytes(int64_t bytes) {
  int power = kLargestUnit;
  while (power > 0 && bytes < binary_unit(power)) --power;
  const int64_t unit = binary_unit(power);
  const int64_t whole = bytes / unit;
  int64_t steps = 100;  // Per unit, for three significant digits.
  if (whole >= 10) steps = whole >= 100 ? 1 : 10;
  const int64_t rounded = whole * steps + (bytes % unit * steps + unit - 1) / unit;
  return fmt::format("{} {}", static_cast<double>(rounded) / static_cast<double>(steps),
                     kBinaryUnits[power]);
}

namespace {

// The files in which one version of control groups keeps its figures.
struct CgroupFiles {
  std::string_view limit;
  std::string_view soft_limit;  // Beyond it a process is throttled almost to a halt.
  std::string_view usage;
  std::string_view statistics_prefix;  // Of the figures that include the groups below.
};
constexpr CgroupFiles kCgroup1 = {"memory.limit_in_bytes", "", "memory.usage_in_bytes", "total_"};
constexpr CgroupFiles kCgroup2 = {"memory.max", "memory.high", "memory.current", ""};

std::optional<int64_t> named_number(const std::filesystem::path& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string key;
    int64_t number = 0;
    if (std::istringstream(line) >> key >> number && key == name) return number;
  }
  return {};
}

// What one group leaves to a process that already holds `own` of its usage.
int64_t room_in_cgroup(const std::filesystem::path& folder, const CgroupFiles& files, int64_t own) {
  const std::filesystem::path statistics = folder / "memory.stat";
  int64_t limit = number_in_file(folder / files.limit).value_or(INT64_MAX);
  if (!files.soft_limit.empty()) {
    limit = std::min(limit, number_in_file(folder / files.soft_limit).value_or(INT64_MAX));
  }
  // Version 1 tells the limit of groups above, even where they are hidden.
  limit = std::min(limit, named_number(statistics, "hierarchical_memory_limit").value_or(limit));
  int64_t others = number_in_file(folder / files.usage).value_or(0) - own;
  for (const char* cache : {"active_file", "inactive_file"}) {
    others -= named_number(statistics, std::string(files.statistics_prefix) + cache).value_or(0);
  }
  return limit - std::clamp<int64_t>(others, 0, limit);
}

int64_t room_in_machine(const std::filesystem::path& root, int64_t own) {
  const std::filesystem::path figures = root / "proc/meminfo";
  if (const auto free = named_number(figures, "MemAvailable:")) return *free * 1024 + own;
  if (const auto total = named_number(figures, "MemTotal:")) return *total * 1024;
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

}  // namespace

int64_t available_memory_bytes(const std::filesystem::path& root) {
  // The process's mapped files are page cache, which counts as free already.
  const int64_t own = named_number(root / "proc/self/status", "RssAnon:").value_or(0) * 1024;
  int64_t room = room_in_machine(root, own);
  for (const auto& [folder, version] : control_groups(root, "memory"))
    room = std::min(room, room_in_cgroup(folder, version == 2 ? kCgroup2 : kCgroup1, own));
  return room;
}

}  // namespace hindsight
