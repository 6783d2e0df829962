#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <hindsight/history/row_store.h>
#include <hindsight/runtime/devices.h>

namespace hindsight {

class DiskStores;

enum class Place : uint8_t {
  /// kRam if a pool option is set, or if the histories would take over half of an accelerator's
  /// free memory. Otherwise kDevice. A Trainer chooses kDisk where its budget requires.
  kAuto,
  kDevice,  ///< Where the model computes, so that no row travels.
  kRam,     ///< In host memory, pushed and pulled through a pool of pinned buffers.
  kPinned,  ///< As kRam, but pinned whole, so that pushes skip the pool. On the CPU, kRam.
  kDisk,    ///< In scratch files, through the pool. Each batch's halo is read a step ahead.
};

/// Where histories live and how rows travel. Only `type` and `gradients` change a result.
struct HistoryOptions {
  Place place = Place::kAuto;
  /// kFp32, kBf16 or kInt8. An accelerator keeps only kFp32 in its own or in pinned memory.
  RowType type = RowType::kFp32;
  /// For the CPU's pool. An accelerator has its own setting, from open_accelerator.
  Transfers transfers = Transfers::kAsync;
  int64_t pool_size = 0;  ///< Buffers in the pool; 0 for 2, or more for a disk.
  /// Rows in a buffer; 0 for just enough. Too few are refused, with the number needed.
  int64_t buffer_size = 0;
  /// Makes each history's store; by default one in RAM.
  std::function<std::shared_ptr<RowStore>(int64_t rows, int64_t width)> make_store;
  /// Also keeps the gradients of pulled rows, and hands them to the batches that own those rows.
  /// They lie in RAM, or on disk if the histories do, and each of their copies stalls a GPU. Off
  /// by default, but a Trainer that chooses small batches on the CPU turns them on if they fit.
  std::optional<bool> gradients;

  // Internal.

  /// A Trainer's disk and caches. By default there is no cache, and files go to the cache folder.
  std::shared_ptr<const DiskStores> disk;
};

}  // namespace hindsight
