#include <fstream>
#include <sstream>

#include <hindsight/core/control_groups.h>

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

}  // namespace

// A container may see its own group at the top of the mount, under a name from outside. The walk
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

std::optional<int64_t> number_in_file(const std::filesystem::path& path) {
  int64_t number = 0;
  if (std::ifstream(path) >> number) return number;
  return {};
}

}  // namespace hindsight
