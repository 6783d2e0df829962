// What this process holds and may take, as /proc and its control groups tell.

#include <algorithm>
#include <climits>
#include <fstream>
#include <sstream>
#include <vector>

#include <unistd.h>

#include <hindsight/core/budget.h>
#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/environment.h>
#include <hindsight/core/memory.h>

namespace hindsight {
namespace {

struct CgroupMount {
  std::filesystem::path group;  // The group that the mount shows at its top.
  std::filesystem::path point;
};

bool lists_resource(const std::string& names, const std::string& resource) {
  return ("," + names + ",").find("," + resource + ",") != std::string::npos;
}

CgroupMount find_cgroup_mount(const std::filesystem::path& root, const std::string& resource,
                              int version) {
  const std::filesystem::path usual =
      version == 2 ? "/sys/fs/cgroup" : "/sys/fs/cgroup/" + resource;
  CgroupMount mount{"/", usual};
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    const size_t dash = line.find(" - ");
    if (dash == std::string::npos) continue;
    std::string skipped;
    std::string type;
    std::string options;
    std::istringstream(line.substr(dash + 3)) >> type >> skipped >> options;
    if (version == 2 ? type != "cgroup2" : type != "cgroup" || !lists_resource(options, resource)) {
      continue;
    }
    std::istringstream(line) >> skipped >> skipped >> skipped >> mount.group >> mount.point;
    if (mount.point == usual) break;
  }
  return mount;
}

struct ControlGroup {
  std::filesystem::path folder;  // It need not exist, and then sets no limit.
  int version = 2;
};

// The groups around this process that may limit its `resource`, such as "memory" or "cpu". A
// container may see its own group at the top of the mount, under a name from outside. The walk
// down from the top covers that too.
std::vector<ControlGroup> control_groups(const std::filesystem::path& root,
                                         const std::string& resource) {
  std::vector<ControlGroup> found;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id;
  std::string resources;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, resources, ':') &&
         std::getline(groups, group)) {
    if (!resources.empty() && !lists_resource(resources, resource)) continue;
    const int version = resources.empty() ? 2 : 1;
    const CgroupMount mount = find_cgroup_mount(root, resource, version);
    found.push_back({root / mount.point.relative_path(), version});
    for (const auto& step : std::filesystem::path(group).lexically_relative(mount.group)) {
      if (step == "..") break;
      found.push_back({found.back().folder / step, version});
    }
  }
  return found;
}

// The number that a group's file starts with. Empty for a missing file, and for "max".
std::optional<int64_t> number_in_file(const std::filesystem::path& path) {
  int64_t number = 0;
  if (std::ifstream(path) >> number) return number;
  return {};
}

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

int64_t process_status_bytes(std::string_view field, const std::filesystem::path& root = "/") {
  return named_number(root / "proc/self/status", field).value_or(0) * 1024;
}

int64_t room_in_machine(const std::filesystem::path& root, int64_t own) {
  const std::filesystem::path figures = root / "proc/meminfo";
  if (const auto free = named_number(figures, "MemAvailable:")) return *free * 1024 + own;
  if (const auto total = named_number(figures, "MemTotal:")) return *total * 1024;
  return int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
}

// The variable may hold a list, whose first number is for the outermost loops.
std::optional<int> threads_in_environment() {
  std::istringstream text(std::string(environment_variable("OMP_NUM_THREADS")));
  if (int threads = 0; text >> threads && threads > 0) return threads;
  return {};
}

}  // namespace

int64_t available_memory_bytes(const std::filesystem::path& root) {
  // The process's mapped files are page cache, which counts as free already.
  const int64_t own = process_status_bytes("RssAnon:", root);
  int64_t room = room_in_machine(root, own);
  for (const auto& [folder, version] : control_groups(root, "memory"))
    room = std::min(room, room_in_cgroup(folder, version == 2 ? kCgroup2 : kCgroup1, own));
  return room;
}

// getrusage would not do: its peak is inherited across exec, from whoever started the process.
int64_t peak_resident_bytes() { return process_status_bytes("VmHWM:"); }
int64_t resident_bytes() { return process_status_bytes("VmRSS:"); }

int cpu_quota(const std::filesystem::path& root) {
  int64_t cores = INT_MAX;
  for (const auto& [folder, version] : control_groups(root, "cpu")) {
    int64_t quota = 0;
    int64_t period = 0;
    if (version == 2) {
      std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
      quota = number_in_file(folder / "cpu.cfs_quota_us").value_or(0);
      period = number_in_file(folder / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) cores = std::min(cores, ((quota - 1) / period) + 1);
  }
  return static_cast<int>(cores);
}

int cpu_quota() {
  static const int quota = cpu_quota("/");
  return quota;
}

int thread_limit() { return threads_in_environment() ? INT_MAX : cpu_quota(); }

int usual_threads(int cores, int processes) {
  return threads_in_environment().value_or(std::clamp(cpu_quota() / processes, 1, cores));
}

}  // namespace hindsight
