#pragma once

#include <memory>

#include <c10/core/Device.h>

#include <hindsight/runtime/accelerator.h>

namespace hindsight::cuda {

/// It records CUDA graphs.
std::unique_ptr<Recorder> graph_recorder(c10::DeviceIndex device);

}  // namespace hindsight::cuda
