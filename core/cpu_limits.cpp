#include <algorithm>
#include <climits>
#include <fstream>
#include <sstream>

#include <hindsight/core/control_groups.h>
#include <hindsight/core/cpu_limits.h>
#include <hindsight/core/environment.h>

namespace hindsight {
namespace {

// The variable may hold a list, whose first number is for the outermost loops.
std::optional<int> threads_in_environment() {
  std::istringstream text(std::string(environment_variable("OMP_NUM_THREADS")));
  if (int threads = 0; text >> threads && threads > 0) return threads;
  return {};
}

}  // namespace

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
