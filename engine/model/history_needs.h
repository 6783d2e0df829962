#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <hindsight/engine/train_options.h>
#include <hindsight/engine/loading/loader.h>
#include <hindsight/history/history_layout.h>
#include <hindsight/history/transfer_queue.h>

// What HistoryOptions come to for one loader.

namespace hindsight {

HistoryLayout choose_history_layout(const ClusterBatches& plan, const std::vector<int64_t>& widths,
                                    const HistoryOptions& options);

/// Never kAuto. Throws InputError if the options contradict each other, or the device lacks room.
Place choose_history_place(const SubgraphLoader& loader, int64_t total_width,
                           const HistoryOptions& options);

/// The most rows in one transfer, in training or in layer-wise inference.
int64_t largest_transfer(const ClusterBatches& plan);

/// Null if no rows travel. Throws InputError if the options' buffers hold fewer rows than `needed`.
std::shared_ptr<TransferQueue> make_transfer_queue(const SubgraphLoader& loader, Place place,
                                                   const std::vector<int64_t>& widths,
                                                   int64_t needed, const HistoryOptions& options);

}  // namespace hindsight
