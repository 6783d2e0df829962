#pragma once

#include <hindsight/io/stored/edge_sorter.h>

// EdgeSorter for edges with attributes, whose records have a size that is known only at run time.

namespace hindsight {

std::unique_ptr<EdgeSorter> make_attributed_sorter(const MatrixShape& shape, int64_t memory,
                                                   std::shared_ptr<Disk> disk,
                                                   std::function<void()> pulse);

SortNeeds attributed_sort_needs(const MatrixShape& shape, int64_t memory);

}  // namespace hindsight
