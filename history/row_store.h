#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <hindsight/core/ids.h>
#include <hindsight/io/storage.h>

namespace hindsight {

class ReadSchedule;

/// `count` consecutive rows of a batch, and where they are kept.
struct RowBlock {
  int64_t batch_row = 0;
  int64_t store_row = 0;
  int64_t count = 0;

  bool operator==(const RowBlock&) const = default;
};

/// Where a history's rows are kept. Rows that were never written read as zero.
///
/// Calls may come from a transfer worker, so they must not use LibTorch. They never overlap on
/// one store. Failures are thrown.
class RowStore {
 public:
  virtual ~RowStore() = default;

  virtual int64_t rows() const = 0;
  virtual int64_t width() const = 0;

  /// Stores blocks of the row-major matrix at `batch`.
  virtual void write(std::span<const RowBlock> blocks, const float* batch) = 0;
  /// Copies the rows `ids`, one after another, to `out`.
  virtual void gather(std::span<const NodeId> ids, float* out) const = 0;

  /// All rows as one row-major matrix, if the store has them so; CPU kernels then read in place.
  virtual const float* data() const { return nullptr; }

  // For a store with a cache. These two may overlap the other calls.
  /// Announces the gathers of a pass that is about to start. It changes no result.
  virtual void expect(const std::shared_ptr<const ReadSchedule>& /*schedule*/) {}
  virtual CacheCounts cache_counts() const { return {}; }
};

/// The bytes of so many float32 rows. Throws InputError for a size that no store can
/// have.
int64_t checked_store_bytes(int64_t rows, int64_t width);

/// Rows in host memory. Pages become resident as they are written.
std::shared_ptr<RowStore> ram_store(int64_t rows, int64_t width);

/// Rows in `memory`, which holds `rows * width` floats and is taken as it is.
std::shared_ptr<RowStore> ram_store(int64_t rows, int64_t width, std::shared_ptr<float> memory);

}  // namespace hindsight
