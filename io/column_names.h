#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hindsight {

/// The names of a graph's input columns, where a table's header gave them. Each list is under the
/// recipe key that chooses it, such as "feature-columns". A list `v` gives `v[0]`, `v[1]` and so
/// on.
using ColumnNames = std::map<std::string, std::vector<std::string>>;

/// Internal. Holds the columns of the graph `name` against the training graph's, where both have
/// names. Throws InputError if an input has moved or has another name.
void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained);

}  // namespace hindsight
