#pragma once

#include <string_view>

#include <hindsight/io/table_options.h>

namespace hindsight {

/// Holds the columns of the graph `name` against the training graph's, where both have
/// names. Throws InputError if an input has moved or has another name.
void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained);

}  // namespace hindsight
