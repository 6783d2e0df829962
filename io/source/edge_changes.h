#pragma once

#include <string>

#include <hindsight/core/ids.h>
#include <hindsight/core/reporter.h>

namespace hindsight {

/// A graph's edges before and after they were made undirected.
struct EdgeChanges {
  EdgeId listed = 0;
  bool listed_both_ways = false;
  EdgeId now = 0;
  EdgeId loops = 0;        ///< Among those now.
  EdgeId mixed_pairs = 0;  ///< Of nodes, with several edges now that differ in their attributes.

  /// Those listed that repeat another, or its reverse.
  EdgeId merged() const { return listed - (listed_both_ways ? now : (now + loops) / 2); }
};

/// Gives a notice each for one-way edges, repeats, mixed pairs and loops, if there were any.
void report_edge_changes(const std::string& name, const EdgeChanges& edges,
                         const Reporter& reporter);

}  // namespace hindsight
