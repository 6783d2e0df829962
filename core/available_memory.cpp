#include <algorithm>
#include <fstream>
#include <sstream>

#include <unistd.h>

#include <hindsight/core/budget.h>

namespace hindsight {
namespace {

// The files in which one version of control groups keeps its figures.
struct CgroupFiles {
  std::string_view usual_mount;
  std::string_view limit;
  std::string_view soft_limit;  // Beyond it a process is throttled almost to a halt.
  std::string_view usage;
  std::string_view statistics_prefix;  // Of the figures that include the groups below.
};
constexpr CgroupFiles kCgroup1 = {"/sys/fs/cgroup/memory", "memory.limit_in_bytes", "",
                                  "memory.usage_in_bytes", "total_"};
constexpr CgroupFiles kCgroup2 = {"/sys/fs/cgroup", "memory.max", "memory.high", "memory.current",
                                  ""};

struct CgroupMount {
  std::filesystem::path group;  // The group that the mount shows at its top.
  std::filesystem::path point;
};

// Empty for a missing file, and for "max".
std::optional<int64_t> number_in_file(const std::filesystem::path& path) {
  int64_t number = 0;
  if (std::ifstream(path) >> number) return number;
  return {};
}

std::optional<int64_t> named_number(const std::filesystem::path& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string key;
    int64_t number = 0;
    if (std::istringstream(line) >> key >> number && key == name) return number;
  }
  return {};
}

bool lists_memory(const std::string& names) {
  return ("," + names + ",").find(",memory,") != std::string::npos;
}

CgroupMount find_cgroup_mount(const std::filesystem::path& root, const CgroupFiles& files) {
  CgroupMount mount{"/", files.usual_mount};
  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    const size_t dash = line.find(" - ");
    if (dash == std::string::npos) continue;
    std::string skipped;
    std::string type;
    std::string options;
    std::istringstream(line.substr(dash + 3)) >> type >> skipped >> options;
    if (&files == &kCgroup2 ? type != "cgroup2" : type != "cgroup" || !lists_memory(options)) {
      continue;
    }
    std::istringstream(line) >> skipped >> skipped >> skipped >> mount.group >> mount.point;
    if (mount.point == files.usual_mount) break;
  }
  return mount;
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

// A container may see its own group at the top of the mount, under a name from outside. Folders
// that do not exist set no limit, so the walk down from the top covers that too.
int64_t room_in_cgroups(const std::filesystem::path& root, const CgroupFiles& files,
                        const std::filesystem::path& group, int64_t own) {
  const CgroupMount mount = find_cgroup_mount(root, files);
  std::filesystem::path folder = root / mount.point.relative_path();
  int64_t room = room_in_cgroup(folder, files, own);
  for (const std::filesystem::path& step : group.lexically_relative(mount.group)) {
    if (step == "..") break;
    folder /= step;
    room = std::min(room, room_in_cgroup(folder, files, own));
  }
  return room;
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
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (!controllers.empty() && !lists_memory(controllers)) continue;
    const CgroupFiles& files = controllers.empty() ? kCgroup2 : kCgroup1;
    room = std::min(room, room_in_cgroups(root, files, group, own));
  }
  return room;
}

}  // namespace hindsight
