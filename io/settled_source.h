#pragma once

#include <optional>
#include <string>

#include <hindsight/io/formats.h>

namespace hindsight {

/// A source and its separate graphs, with all that is common to formats done to their labels and
/// splits. Their edges and features are still as the reader found them.
struct SettledSource {
  Source training;
  std::optional<Source> val;
  std::optional<Source> test;
  /// How all three are to be read. A stored dataset's own ways carry over to its separate graphs.
  bool directed = false;
  bool normalized = false;
};

/// Throws InputError.
SettledSource settle_source(const SourceReader& read, const LoadOptions& options);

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
