#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include <hindsight/core/timers.h>
#include <hindsight/partition/bisection.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/own_signals.h>

namespace hindsight {
namespace {

// Some nodes that are still to be cut, into the parts from `first_part` on.
struct Piece {
  CoarseGraph graph;
  std::vector<NodeId> ids;  // In the whole graph.
  int32_t first_part = 0;
  int32_t parts = 1;
};

struct Halves {
  std::vector<NodeId> nodes;  // The first half, then the second.
  int64_t border = 0;
};

Halves halve(const CoarseGraph& graph, int32_t parts, int32_t most_weight, RandomKey key) {
  Halves halves{.nodes = std::vector<NodeId>(graph.num_nodes())};
  std::iota(halves.nodes.begin(), halves.nodes.end(), 0);
  const int32_t first_parts = parts / 2;
  const double share = static_cast<double>(first_parts) / parts;
  const double weight = std::reduce(graph.node_weights.begin(), graph.node_weights.end());

  if (graph.neighbors.empty() || graph.num_nodes() == parts) {
    for (double taken = 0; taken + (graph.node_weights[halves.border] / 2.0) < share * weight;) {
      taken += graph.node_weights[halves.border++];
    }
  } else {
    // The room that is left is shared equally among the halvings to come.
    const double room = static_cast<double>(most_weight) * parts / weight;
    const double tolerance = std::max(1.001, std::pow(room, 1 / std::ceil(std::log2(parts))));
    const std::vector<int32_t> side = metis_halves(graph, share, tolerance, key.bits());
    const auto second =
        std::ranges::stable_partition(halves.nodes, [&](NodeId node) { return side[node] == 0; });
    halves.border = second.begin() - halves.nodes.begin();
  }
  halves.border =
      std::clamp<int64_t>(halves.border, first_parts, graph.num_nodes() - (parts - first_parts));
  return halves;
}

}  // namespace

std::vector<int32_t> bisect_recursively(const CoarseGraph& graph, int32_t parts,
                                        int32_t most_weight, RandomKey key,
                                        const Reporter& reporter) {
  std::vector<int32_t> part_of(graph.num_nodes());
  std::vector<Piece> waiting;
  const auto split = [&](const CoarseGraph& whole, std::span<const NodeId> ids, int32_t first,
                         int32_t count) {
    const Halves halves = halve(whole, count, most_weight, key.with(first).with(count));
    const auto put_aside = [&](std::span<const NodeId> nodes, int32_t from, int32_t share) {
      Piece piece{.graph = induced_subgraph(whole, nodes), .first_part = from, .parts = share};
      for (const NodeId node : nodes) piece.ids.push_back(ids.empty() ? node : ids[node]);
      waiting.push_back(std::move(piece));
    };
    const std::span<const NodeId> nodes = halves.nodes;
    put_aside(nodes.subspan(halves.border), first + (count / 2), count - (count / 2));
    put_aside(nodes.first(halves.border), first, count / 2);
  };

  // METIS is called once for each part, too often to start a child for every call.
  const auto cut_for_a_while = [&] {
    for (const Stopwatch watch; !waiting.empty() && watch.seconds() < 0.2;) {
      const Piece piece = std::move(waiting.back());
      waiting.pop_back();
      if (piece.parts > 1) {
        split(piece.graph, piece.ids, piece.first_part, piece.parts);
      } else {
        for (const NodeId node : piece.ids) part_of[node] = piece.first_part;
      }
    }
  };

  constexpr std::string_view kTask = "cutting the coarse graph";
  if (parts > 1) split(graph, {}, 0, parts);
  while (!waiting.empty()) {
    reporter.progress(kTask, waiting.back().first_part, parts);
    run_with_own_signal_handlers(cut_for_a_while);
  }
  reporter.progress(kTask, parts, parts);
  return part_of;
}

}  // namespace hindsight
