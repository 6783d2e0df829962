#pragma once

#include <optional>
#include <string>

#include <hindsight/io/loading/formats.h>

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

}  // namespace hindsight
