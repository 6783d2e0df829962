#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <hindsight/core/graph.h>

namespace hindsight {

/// The file that holds the parts for one graph, method, number of parts and seed. A hash of those
/// names it.
class CacheEntry {
 public:
  using Key = std::array<uint64_t, 2>;

  /// Both fields are empty if there is no file.
  struct Contents {
    std::vector<int32_t> part_of;  ///< Empty unless the file is sound.
    std::string fault;             ///< What is wrong with the file, as in "is truncated".
  };

  CacheEntry(const std::filesystem::path& folder, const Graph& graph, int32_t parts, uint64_t seed,
             std::string_view method);

  const std::filesystem::path& path() const { return path_; }
  Contents read() const;
  /// Replaces the file atomically. Throws std::runtime_error.
  void write(std::span<const int32_t> part_of) const;

 private:
  NodeId nodes_;
  int32_t parts_;
  Key key_;
  std::filesystem::path path_;
};

}  // namespace hindsight
