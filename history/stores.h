#pragma once

#include <cstdint>
#include <memory>

#include <hindsight/core/batch_plan.h>
#include <hindsight/history/row_store.h>
#include <hindsight/io/disk/block_file.h>

// Stores that encode their rows. For one RowType, all return the same bits.

namespace hindsight {

/// Rows in RAM. For kFp32 this is ram_store.
std::shared_ptr<RowStore> packed_store(int64_t rows, int64_t width, RowType type);

struct CacheOptions {
  CachePolicy policy = CachePolicy::kPlanned;
  int64_t rows = 0;  ///< 0 for no cache.
};

/// The RAM that a table's cache takes, with its bookkeeping.
int64_t cache_bytes(const CacheOptions& cache, int64_t table_rows, int64_t row_bytes);

/// Rows one after another in `file`, which may be a sealed one if they are only read. Scattered
/// rows cost a read each, unless the cache has them. A long run of rows bypasses the cache.
std::shared_ptr<RowStore> table_store(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width,
                                      RowType type, const CacheOptions& cache = {});

/// Where each row goes when batches are fixed. A batch writes one outbox, with a copy of each of
/// its rows for each batch that reads it, grouped by reader. So a push is one long write, and a
/// pull one read from each other outbox. Stores of any width can share a layout.
class OutboxLayout {
 public:
  /// The batches of `plan` must be ranges of nodes, as kFixed and kInOrder make them. Up to
  /// `cached_rows` rows, those that most batches read, stay in RAM instead.
  OutboxLayout(const BatchPlan& plan, int64_t cached_rows);

  /// The RAM that a layout takes at most, while it is made too, given the halo rows of all batches.
  static int64_t bytes(int64_t nodes, int64_t batches, int64_t halo_rows);

  int64_t cached_rows() const;
  int64_t file_bytes(int64_t row_bytes) const;
};

/// A row for every node. Fast for writing a batch's own rows and for reading those or its halo;
/// right for anything else.
std::shared_ptr<RowStore> outbox_store(std::shared_ptr<BlockFile> file,
                                       std::shared_ptr<const OutboxLayout> layout, int64_t width,
                                       RowType type);

}  // namespace hindsight
