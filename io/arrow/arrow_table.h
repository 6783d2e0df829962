#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include <hindsight/io/arrow/c_interface.h>
#include <hindsight/io/table.h>

namespace hindsight::columnar {

/// Fills in the next stream of one pass, or returns false after the last. There is at least one.
/// All have the same columns, but their types may differ.
using NextStream = std::function<bool(ArrowArrayStream* out)>;

/// Rows in Arrow's form that can be passed over several times.
struct ArrowSource {
  std::string name;             ///< For messages.
  std::optional<int64_t> rows;  ///< If they need not be read to be counted.
  /// Starts a pass, whose streams have either just `columns` or all. No `columns` stand for all.
  std::function<NextStream(std::span<const size_t> columns)> open;
  /// The same for just `rows`, in their order; see Table::look_up. It may be empty.
  std::function<NextStream(std::span<const int64_t> rows, std::span<const size_t> columns)> look_up;
};

/// The columns of pandas' index come first, as they do in its CSV files. Its default index, which
/// only counts the rows, is left out. Throws InputError.
table::Table arrow_table(ArrowSource source);

}  // namespace hindsight::columnar
