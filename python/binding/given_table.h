#pragma once

#include <hindsight/io/table.h>
#include <hindsight/python/binding/objects.h>

namespace hindsight::python {

/// From a `Table` of hindsight/_frames.py, which may keep a file in `scratch`. Call it with the
/// GIL, and use its result without.
table::Table to_table(const py::object& given, const std::filesystem::path& scratch);

/// From now on, if PyArrow is installed.
void read_parquet_through_pyarrow();

}  // namespace hindsight::python
