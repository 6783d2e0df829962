#pragma once

#include <filesystem>

namespace hindsight {

/// The cores' worth of time that the control groups around this process (version 1 or 2) allow it,
/// rounded up; INT_MAX without a quota. `root` stands for "/".
int cpu_quota(const std::filesystem::path& root);
/// The same for the real groups, which are read once.
int cpu_quota();

/// The most of OpenMP's threads to use unless the user gives a number. That is the quota, unless
/// OMP_NUM_THREADS is set, which OpenMP follows by itself.
int thread_limit();

/// How many threads a process takes by default, if it has `cores` to itself and shares the quota
/// with so many `processes` in all. OMP_NUM_THREADS overrides that, even if it is more.
int usual_threads(int cores, int processes = 1);

}  // namespace hindsight
