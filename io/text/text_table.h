#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <hindsight/io/load.h>
#include <hindsight/io/table.h>
#include <hindsight/io/text/text_file.h>

namespace hindsight::text {

using Row = std::vector<std::string>;

/// The first rows of a table, from which its layout is told.
struct Sample {
  char separator = 0;
  std::vector<Row> rows;
  std::vector<int64_t> lines;  ///< Where each row ends.
  size_t width = 1;            ///< The commonest number of cells, where there are several.
  bool broke_off = false;      ///< At a fault, such as a stray quote.
  Row comment;  ///< The cells of the comment above the first row, which may be its header.
};

/// Unless `options` name a separator, it takes the one that cuts the rows most evenly.
Sample take_sample(const TextFile& file, const TableOptions& options);

/// What tells the header of one kind of table.
struct HeaderRule {
  bool of_edges = false;
  std::optional<bool> present;
  std::function<bool(const Row&)> names_columns;

  std::string_view flag() const { return of_edges ? "--edge-header" : "--node-header"; }
};

/// What stands above a table's rows: titles, and then perhaps a header.
struct Top {
  size_t titles = 0;
  bool header = false;
  bool in_doubt = false;  ///< Whether a first row of words might be a header after all.
};

/// May complete the header in `sample`, or move it there from a comment. Throws InputError if the
/// first row is ambiguous.
Top find_top(Sample& sample, const std::string& file, const HeaderRule& rule);

/// Whether it is 0, 1, 2 and so on, as pandas' names for the columns of an array are.
bool counts_from_zero(const Row& row);
std::string shown_row(const Row& row);

/// Columns that hold nothing, not even a name, do not count. Gives a notice for each line that it
/// skips. Throws InputError if the layout is ambiguous, or is that of a format that is not read.
table::Table open_text_table(const TextFile& file, const HeaderRule& rule,
                             const LoadOptions& options);

}  // namespace hindsight::text
