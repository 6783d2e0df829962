#pragma once

#include <string_view>

#include <hindsight/engine/checkpoint/checkpoint_file.h>
#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>

// Ranks that were given different work would wait for each other for ever. Every rank calls these
// together, and all throw InputError if any differs.

namespace hindsight {

/// `what` is in the plural.
void require_same(const Ranks& ranks, std::string_view what, std::string_view description);

/// Of all options but those that are each machine's own, and of the data's sizes.
void require_same_work(const TrainOptions& options, const GraphSource& source);

/// `found` is null on a rank that sees none.
void require_same_checkpoint(const Ranks& ranks, const Checkpoint* found);

}  // namespace hindsight
