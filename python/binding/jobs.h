#pragma once

#include <hindsight/python/binding/objects.h>

namespace hindsight::python {

/// Adds train, plan, import_data, predict and node_ids; see hindsight/_core.pyi.
void define_jobs(py::module_& module);

}  // namespace hindsight::python
