#pragma once

#include <cstdint>
#include <vector>

#include <hindsight/engine/storage/placement.h>

// What the histories, features and edges on disk add to a run's footprint.

namespace hindsight {

struct DiskRowNeeds {
  int64_t file_rows = 0;           ///< In each store that halos are pulled from.
  int64_t feature_copy_bytes = 0;  ///< On disk, where the features are laid out in outboxes.
  int64_t cache_bytes = 0;
  int64_t index_bytes = 0;  ///< With the buffers of the calls in progress.
};

/// For histories of these `widths`, in an epoch that reads so many rows of features.
DiskRowNeeds disk_row_needs(const Sizing& run, const std::vector<int64_t>& widths,
                            int64_t feature_reads);

}  // namespace hindsight
