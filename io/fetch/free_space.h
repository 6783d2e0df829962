#pragma once

#include <cstdint>
#include <filesystem>

#include <hindsight/core/budget.h>
#include <hindsight/core/error.h>
#include <hindsight/io/disk/disk.h>

namespace hindsight::fetch {

/// Throws InputError unless `path` can grow by `bytes`.
inline void require_free_space(const std::filesystem::path& path, int64_t bytes) {
  const int64_t free = free_disk_bytes(path);
  if (bytes <= free) return;
  throw InputError("{} needs {} more, but its disk has {} free; make room or give another --root",
                   path.string(), readable_bytes(bytes), readable_bytes(free));
}

}  // namespace hindsight::fetch
