#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace hindsight {

inline constexpr int64_t kMiB = int64_t{1} << 20;

/// Reads a size such as "1GiB", "1.5 GB", "512M" or "4096". KiB, MiB, GiB and TiB, and the bare
/// letters, are powers of 1,024; kB, MB, GB and TB of 1,000. Case is free. Empty for other text.
std::optional<int64_t> parse_bytes(std::string_view text);

/// Text that parse_bytes turns back into exactly `bytes`, in the largest binary unit that can.
std::string exact_bytes(int64_t bytes);

/// For messages, such as "1.25 GiB" or "340 MiB". Rounded up, so that it can be given as a budget.
std::string readable_bytes(int64_t bytes);

/// How much this process could hold in all, what it has now included: the least that the machine
/// and each control group around the process (version 1 or 2) leave. Reclaimable page cache counts
/// as free. `root` stands for "/".
int64_t available_memory_bytes(const std::filesystem::path& root = "/");

}  // namespace hindsight
