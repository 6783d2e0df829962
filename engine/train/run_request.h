#pragma once

#include <hindsight/engine/prepare/prepared_run.h>

namespace hindsight {

/// Checks all that can be refused before the graph is cut, which may take minutes, and makes the
/// choices that need no budget. It sets the thread count, and gives every rank the same weights.
RunRequest checked_request(ScalableGNN* model, const GraphSource& source, TrainOptions options);

}  // namespace hindsight
