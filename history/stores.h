#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include <hindsight/history/outbox_layout.h>
#include <hindsight/history/row_store.h>
#include <hindsight/io/disk/block_file.h>

// Stores that encode their rows. For one RowType, all return the same bits. Any number of threads
// may gather from one at once, and a row that it does not have is an InputError.

namespace hindsight {

/// Rows in RAM. For kFp32 this is ram_store, which checks no row.
std::shared_ptr<RowStore> packed_store(int64_t rows, int64_t width, RowType type);

struct CacheOptions {
  CachePolicy policy = CachePolicy::kPlanned;
  int64_t rows = 0;  ///< 0 for no cache.
};

/// The RAM that a file store's cache takes, with its bookkeeping.
int64_t cache_bytes(const CacheOptions& cache, int64_t store_rows, int64_t row_bytes);

/// Rows one after another in `file`, which may be a sealed one if they are only read. Scattered
/// rows cost a read each, unless the cache has them. A long run of rows bypasses the cache.
std::shared_ptr<RowStore> file_store(std::shared_ptr<BlockFile> file, int64_t rows, int64_t width,
                                     RowType type, const CacheOptions& cache = {});

/// Gives the rising `rows`, one after another.
using RowLookup = std::function<std::vector<float>(std::span<const NodeId> rows)>;

/// Rows that something else keeps, such as a database, rounded to `type`. They cannot be written.
std::shared_ptr<RowStore> lookup_store(RowLookup lookup, int64_t rows, int64_t width, RowType type,
                                       const CacheOptions& cache = {});

/// A row for every node. Fast for writing a batch's own rows and for reading those or its halo;
/// right for anything else. Its cache counts are those of halos.
std::shared_ptr<RowStore> outbox_store(std::shared_ptr<BlockFile> file,
                                       std::shared_ptr<const OutboxLayout> layout, int64_t width,
                                       RowType type);

}  // namespace hindsight
