#pragma once

#include <cstdint>
#include <optional>

#include <hindsight/io/storage.h>

namespace hindsight {

enum class HostPlace : uint8_t { kAuto, kRam, kDisk };

/// What may stay in RAM, and how the rest is kept. Only `feature_type` changes a result, apart from
/// the automatic choices that `memory` leads to.
struct StorageOptions {
  /// Bytes for the whole process. By default nine tenths of what is available, divided
  /// among the ranks on this machine.
  std::optional<int64_t> memory;

  // These three apply to a GraphSource. A Dataset is in RAM already.
  HostPlace feature_store = HostPlace::kAuto;
  HostPlace edge_store = HostPlace::kAuto;
  /// By default fp32, or whatever a stored dataset has.
  std::optional<RowType> feature_type;

  /// With fixed batches, kPlanned also lays rows out by reader, which is far faster than the rest.
  CachePolicy cache_policy = CachePolicy::kPlanned;
  /// The most bytes for caching rows that are on disk. By default what `memory` leaves over.
  std::optional<int64_t> cache_size;
  /// The most bytes for caching other ranks' feature rows. By default a tenth of them, within an
  /// eighth of `memory`.
  std::optional<int64_t> remote_cache_size;
  DiskOptions disk;
};

}  // namespace hindsight
