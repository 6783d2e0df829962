#pragma once

#include <string_view>

#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

/// Holds the columns of the graph `name` against the training graph's, where both have
/// names. Throws InputError if an input has moved or has another name.
void compare_column_names(std::string_view name, const ColumnNames& found,
                          const ColumnNames& trained);

/// Where a stored graph has the `trained` columns in another order, puts them in theirs.
void arrange_as_trained(GraphSource& graph, const ColumnNames& trained);

}  // namespace hindsight
