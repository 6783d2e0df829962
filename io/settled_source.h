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
SettledSource settle_source(const std::string& source, const LoadOptions& options);

/// For a graph whose edges did not all have their reverse.
void report_made_undirected(const std::string& name, EdgeId listed, EdgeId now,
                            const Reporter& reporter);

}  // namespace hindsight
