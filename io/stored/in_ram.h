#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include <hindsight/io/disk/block_checksum.h>
#include <hindsight/io/stored/graph_source.h>
#include <hindsight/io/stored/manifest.h>

namespace hindsight {

// A source is read into RAM with these, and gives what write_dataset would store. Each takes the
// stream apart from the source, so that the caller may check or renumber it on the way.

/// With sorted rows.
Graph collect_edges(const GraphSource& source, const EdgeStream& edges, const Reporter& reporter);
/// Makes the edges undirected, and reports what that changed.
Graph settle_edges(Graph graph, const std::string& name, const Reporter& reporter);
Features collect_features(const GraphSource& source, const FeatureStream& features,
                          const Reporter& reporter);

/// DatasetFacts::checksum for a dataset that is never written, so that a run cannot tell whether
/// its graph was stored.
class DatasetChecksum {
 public:
  /// `edges` are in cluster order, and node `i` of that is the source's node `order[i]`.
  DatasetChecksum(const GraphSource& source, RowType feature_type, const Clusters& clusters,
                  std::span<const NodeId> order, const Graph& edges);

  /// Takes the next dense rows, or all sparse ones.
  void add(const Features& rows);
  std::string finish();

 private:
  Manifest manifest_;
  std::map<std::string_view, disk_io::ContentChecksum> files_;
  std::vector<std::byte> encoded_;
};

}  // namespace hindsight
