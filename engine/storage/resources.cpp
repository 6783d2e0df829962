#include <algorithm>
#include <utility>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/core/memory.h>
#include <hindsight/engine/storage/resources.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

// Pages of code that are yet to be touched, threads' stacks, and what the heap keeps back.
constexpr int64_t kProgramGrowth = 48 * kMiB;
// For finding out what would do, under a budget that was broken before any work.
constexpr int64_t kLeeway = 64 * kMiB;

int64_t budget_in_mib(int64_t bytes) { return (bytes + Resources::kSlack + kMiB - 1) / kMiB; }

// The needs that fall on the file system of `folder`.
int64_t bytes_beside(const std::filesystem::path& folder, const std::vector<DiskNeed>& needs) {
  int64_t total = 0;
  for (const DiskNeed& need : needs) {
    if (!need.folder.empty() && same_file_system(folder, need.folder)) total += need.bytes;
  }
  return total;
}

}  // namespace

Resources::Resources(const StorageOptions& options, int64_t data_bytes, const Reporter& reporter,
                     Ranks together, int64_t absent)
    : ranks(std::move(together)),
      memory(options.memory.value_or(0)),
      memory_given(options.memory.has_value()),
      program_bytes(std::max<int64_t>(resident_bytes() - data_bytes, 0) + kProgramGrowth + absent),
      absent_bytes(ranks.together().max_of(absent)),
      disk(std::make_shared<Disk>(options.disk, reporter)) {
  const int64_t available = ranks.together().min_of(available_memory_bytes() / ranks.local_size());
  memory = ranks.together().min_of(memory_given ? memory : available / 10 * 9);
  memory_given = ranks.together().any(memory_given);
  program_bytes = ranks.together().max_of(program_bytes);
  held_bytes = program_bytes + ranks.together().max_of(data_bytes);
  allowance = ranks.together().any(memory < resident_bytes()) ? held_bytes - absent_bytes + kLeeway
                                                              : memory;
  if (!memory_given) negligible_bytes = memory / 64;
  if (memory > available) {
    reporter.warn(fmt::format("memory is {}, but only {} is available{}", readable_bytes(memory),
                              readable_bytes(available), ranks.several() ? " to each rank" : ""));
  }
}

void Resources::require_memory(int64_t bytes, int64_t likely) const {
  if (fits(bytes)) return;
  const int64_t least_mib = budget_in_mib(std::max(bytes, memory));
  const bool doubtful = likely > memory && likely < bytes - (bytes / 10);
  throw TooSmall(
      "{} {}, which is too little; the least that would do with these settings is {}MiB{}",
      memory_given ? "memory is" : "the memory that this process may safely take is",
      readable_bytes(memory), least_mib,
      doubtful ? fmt::format(", however the graph is cut, though {}MiB is likely to do",
                             budget_in_mib(likely))
               : "");
}

void Resources::warn_if_exceeded(const Reporter& reporter) const {
  const int64_t peak = ranks.together().max_of(peak_resident_bytes());
  if (!memory_given || peak <= memory) return;
  reporter.warn(
      fmt::format("the process has held {}, more than memory; lower batch-size or cache-size",
                  readable_bytes(peak)));
}

void require_disk(const std::vector<DiskNeed>& needs, const std::vector<DiskNeed>& likely) {
  for (const DiskNeed& need : needs) {
    if (need.bytes == 0 || need.folder.empty()) continue;
    const int64_t least = bytes_beside(need.folder, needs);
    const int64_t free = free_disk_bytes(need.folder);
    if (least <= free) continue;
    const int64_t expected = bytes_beside(need.folder, likely);
    throw TooSmall(
        "the disk that holds {} has {} free, but the least that would do is {}{}; make room, set "
        "scratch or HINDSIGHT_CACHE to another disk, or use a 16-bit history-dtype or "
        "feature-dtype",
        need.folder.string(), readable_bytes(free), expected > least ? "about " : "",
        readable_bytes(std::max(least, expected)));
  }
}

}  // namespace hindsight
