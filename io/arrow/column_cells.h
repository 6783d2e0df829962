#pragma once

#include <cstdint>
#include <functional>

#include <hindsight/io/arrow/c_interface.h>
#include <hindsight/io/table.h>

namespace hindsight::columnar {

/// Sets a cell to an array's value in one row. Text and lists last until the next call.
using ReadCell = std::function<void(int64_t row, table::Cell& cell)>;

/// Reads `array` in place, so that must outlive the result. A type that no cell can hold gives a
/// word such as `<struct>` in every row.
ReadCell cells_of(const ArrowSchema& type, const ArrowArray& array);

}  // namespace hindsight::columnar
