#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <hindsight/core/reporter.h>

namespace hindsight {

/// The names of a graph's input columns, where a table's header gave them. Each list is under the
/// recipe key that chooses it: "feature-columns", "id-features", "attribute-columns" or
/// "weight-column".
using ColumnNames = std::map<std::string, std::vector<std::string>>;

/// Internal. Holds the columns of the graph `name` against the training graph's, where both have
/// names and equally many. Throws InputError if a column has moved, and warns of a renamed one.
void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained, const Reporter& reporter);

}  // namespace hindsight
