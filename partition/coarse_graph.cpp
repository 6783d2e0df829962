#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/partition/coarse_graph.h>

namespace hindsight {
namespace {

using GroupPair = std::pair<NodeId, NodeId>;

// A uniform sample of a stream of unknown length: the rate falls whenever the sample is full.
class PairSample {
 public:
  PairSample(int64_t capacity, RandomKey key) : capacity_(capacity), random_(key) {
    pairs_.reserve(capacity);
  }

  void offer(GroupPair pair) {
    if (random_.uniform() >= rate_) return;
    pairs_.push_back(pair);
    while (std::ssize(pairs_) >= capacity_) {
      constexpr double kKept = 0.8;
      std::erase_if(pairs_, [&](GroupPair) { return random_.uniform() >= kKept; });
      rate_ *= kKept;
    }
  }

  std::vector<GroupPair> take() && { return std::move(pairs_); }

 private:
  int64_t capacity_;
  Random random_;
  double rate_ = 1;
  std::vector<GroupPair> pairs_;
};

void list_both_ways(const std::vector<GroupPair>& pairs, CoarseGraph& graph) {
  graph.offsets.assign(graph.node_weights.size() + 1, 0);
  for (const auto& [one, other] : pairs) {
    ++graph.offsets[one];
    ++graph.offsets[other];
  }
  // Each offset starts at the end of its row, and filling the row backwards takes it to the start.
  std::partial_sum(graph.offsets.begin(), graph.offsets.end(), graph.offsets.begin());
  graph.neighbors.resize(2 * pairs.size());
  for (const auto& [one, other] : pairs) {
    graph.neighbors[--graph.offsets[one]] = other;
    graph.neighbors[--graph.offsets[other]] = one;
  }
}

void merge_repeats_into_weights(CoarseGraph& graph) {
  std::vector<int32_t> place(graph.num_nodes(), -1);
  graph.edge_weights.reserve(graph.neighbors.size());
  int32_t edge = 0;
  int32_t kept = 0;
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    for (; edge < graph.offsets[node + 1]; ++edge) {
      const NodeId neighbor = graph.neighbors[edge];
      if (place[neighbor] < graph.offsets[node]) {
        place[neighbor] = kept;
        graph.neighbors[kept++] = neighbor;
        graph.edge_weights.push_back(0);
      }
      ++graph.edge_weights[place[neighbor]];
    }
    graph.offsets[node + 1] = kept;
  }
  graph.neighbors.resize(kept);
}

}  // namespace

WeightedRow CoarseGraph::row(NodeId node) const {
  const int32_t degree = offsets[node + 1] - offsets[node];
  return {.node = node,
          .weight = node_weights[node],
          .neighbors = std::span(neighbors).subspan(offsets[node], degree),
          .edge_weights = std::span(edge_weights).subspan(offsets[node], degree)};
}

RowPass rows_of(const CoarseGraph& graph, const Reporter& reporter, std::string_view task) {
  return [&graph, &reporter, task](const RowVisitor& visit) {
    constexpr NodeId kRowsPerReport = 1 << 14;
    for (NodeId node = 0; node < graph.num_nodes(); ++node) {
      if (node % kRowsPerReport == 0) reporter.progress(task, node, graph.num_nodes());
      visit(graph.row(node));
    }
    reporter.progress(task, graph.num_nodes(), graph.num_nodes());
  };
}

NodeId close_gaps(std::vector<int32_t>& labels) {
  std::vector<int32_t> number(labels.size(), -1);
  NodeId count = 0;
  for (int32_t& label : labels) {
    if (number[label] < 0) number[label] = count++;
    label = number[label];
  }
  return count;
}

CoarseGraph contract(const RowPass& pass, std::span<const int32_t> group_of, NodeId groups,
                     int64_t most_edges, RandomKey key) {
  CoarseGraph graph{.node_weights = std::vector<int32_t>(groups)};
  PairSample sample(most_edges + 1, key);
  pass([&](const WeightedRow& row) {
    const int32_t own = group_of[row.node];
    graph.node_weights[own] += row.weight;
    for (const NodeId neighbor : row.neighbors) {
      if (neighbor < row.node && group_of[neighbor] != own) sample.offer({own, group_of[neighbor]});
    }
  });
  list_both_ways(std::move(sample).take(), graph);
  merge_repeats_into_weights(graph);
  return graph;
}

CoarseGraph induced_subgraph(const CoarseGraph& graph, std::span<const NodeId> nodes) {
  std::vector<NodeId> number(graph.num_nodes(), -1);
  for (NodeId place = 0; place < std::ssize(nodes); ++place) number[nodes[place]] = place;
  CoarseGraph subgraph;
  for (const NodeId node : nodes) {
    const WeightedRow row = graph.row(node);
    for (size_t i = 0; i < row.neighbors.size(); ++i) {
      if (number[row.neighbors[i]] < 0) continue;
      subgraph.neighbors.push_back(number[row.neighbors[i]]);
      subgraph.edge_weights.push_back(row.edge_weights[i]);
    }
    subgraph.node_weights.push_back(row.weight);
    subgraph.offsets.push_back(static_cast<int32_t>(subgraph.neighbors.size()));
  }
  return subgraph;
}

}  // namespace hindsight
