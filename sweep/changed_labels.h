#pragma once

#include <hindsight/sweep/sweep.h>

namespace hindsight {

/// Throws InputError if a trial in `folder` ran on other labels or splits than its data has now,
/// since its score would stand beside those of trials to come. It reads only the data of trials
/// that have begun.
void require_unchanged_labels(const Sweep& sweep, const SweepFolder& folder,
                              const ModelRegistry& models, const Reporter& reporter);

}  // namespace hindsight
