#pragma once

#include <hindsight/runtime/accelerator.h>

namespace hindsight::device {

/// The rate, in FLOP/s, at which the accelerator multiplies large matrices: the best of several
/// runs. No epoch can do its products faster.
double measure_product_peak(Accelerator& accelerator, Precision precision);

}  // namespace hindsight::device
