#pragma once

#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/text/text_file.h>

namespace hindsight::text {

/// Only `edges` is required.
struct GraphFiles {
  TextFile edges;
  TextFile features;
  TextFile labels;
};

/// Its nodes are all the ids of all the files. Its stamp covers their numbering, and its origin is
/// left to the caller.
GraphSource read_text_graph(const GraphFiles& files, const LoadOptions& options);

}  // namespace hindsight::text
