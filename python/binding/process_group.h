#pragma once

#include <memory>
#include <string>

#include <hindsight/runtime/collectives.h>

namespace hindsight::python {

/// The c10d::ProcessGroup that PyTorch knows by `name`. Buffers pass through `device`, which is
/// "cpu" unless the group, as NCCL's, takes only a GPU's tensors.
std::shared_ptr<Collectives> process_group(const std::string& name, const std::string& device);

}  // namespace hindsight::python
