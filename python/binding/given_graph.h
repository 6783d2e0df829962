#pragma once

#include <hindsight/cli/jobs.h>
#include <hindsight/python/binding/objects.h>

namespace hindsight::python {

/// From a path or name as bytes, or from a `Graph` of hindsight/_graph.py, whose arrays are read in
/// place. The result is used without the GIL.
DataInput to_input(const py::object& data);

}  // namespace hindsight::python
