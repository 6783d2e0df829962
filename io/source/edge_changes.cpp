#include <fmt/format.h>

#include <hindsight/io/source/edge_changes.h>

namespace hindsight {

void report_edge_changes(const std::string& name, const EdgeChanges& edges,
                         const Reporter& reporter) {
  if (!edges.listed_both_ways) {
    reporter.notice(
        fmt::format("{}: made the edges undirected: {} were listed, and {} now run both ways", name,
                    edges.listed, edges.now));
  }
  if (edges.merged() > 0) {
    reporter.notice(fmt::format("{}: merged edges that repeat another{}: {}", name,
                                edges.listed_both_ways ? "" : " or its reverse", edges.merged()));
  }
  if (edges.mixed_pairs > 0) {
    reporter.notice(fmt::format(
        "{}: pairs of nodes whose edges differ in their attributes, and all now run both ways: {}; "
        "give --directed to keep each edge's direction",
        name, edges.mixed_pairs));
  }
  if (edges.loops > 0) reporter.notice(fmt::format("{}: kept loops: {}", name, edges.loops));
}

}  // namespace hindsight
