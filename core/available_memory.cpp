#include <algorithm>
#include <fstream>
#include <sstream>

#include <unistd.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/control_groups.h>

namespace hindsight {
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
