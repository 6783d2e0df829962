#pragma once

#include <hindsight/cli/jobs.h>
#include <hindsight/io/table.h>
#include <hindsight/python/binding/objects.h>

namespace hindsight::python {

/// From a path or name as bytes, or from a `Graph` of hindsight/_graph.py, whose arrays are read in
/// place. The result is used without the GIL.
DataInput to_input(const py::object& data);

/// From a `Table` of hindsight/_frames.py, which may keep a file in `scratch`. Call it with the
/// GIL, and use its result without.
table::Table to_table(const py::object& given, const std::filesystem::path& scratch);

/// Makes the engine read Parquet files through PyArrow from now on, if that is installed.
void read_parquet_through_pyarrow();

}  // namespace hindsight::python
