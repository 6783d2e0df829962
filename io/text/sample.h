#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <hindsight/io/table_options.h>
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

}  // namespace hindsight::text
