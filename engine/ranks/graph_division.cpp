#include <algorithm>
#include <array>
#include <utility>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/engine/ranks/graph_division.h>
#include <hindsight/partition/rank_division.h>
#include <hindsight/runtime/rank_group.h>

namespace hindsight {
namespace {

// Some rows of a graph, which say of themselves what holds for the whole.
class OwnEdges final : public Topology {
 public:
  OwnEdges(Graph rows, const Topology& whole)
      : rows_(std::move(rows)), weighted_(whole.weighted()), symmetric_(whole.symmetric()) {}

  NodeId num_nodes() const override { return rows_.num_nodes(); }
  bool weighted() const override { return weighted_; }
  bool symmetric() const override { return symmetric_; }
  bool in_memory() const override { return true; }
  EdgeBlock incoming(NodeRange nodes) const override { return rows_.incoming(nodes); }
  int64_t attribute_width() const override { return rows_.attribute_width(); }
  EdgeAttributes incoming_attributes(NodeRange nodes) const override {
    return rows_.incoming_attributes(nodes);
  }

 private:
  Graph rows_;
  bool weighted_;
  bool symmetric_;
};

std::vector<NodeRange> own_ranges(const Shard& nodes) {
  return runs_of(nodes.own_within({0, nodes.rows()}));
}

double share_of(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

void measure_division(const Topology& whole, GraphDivision& division) {
  const Shard& nodes = *division.nodes;
  int64_t loops = 0;
  int64_t cut = 0;
  for_each_piece(whole, own_ranges(nodes), [&](NodeRange range, const EdgeBlock& edges) {
    division.own_edges += std::ssize(edges.sources);
    cut += std::ranges::count_if(edges.sources, [&](NodeId node) { return !nodes.owns(node); });
    for (NodeId node = range.begin; node < range.end; ++node)
      loops += std::ranges::count(edges.neighbors(node - range.begin), node);
  });
  const Ranks& ranks = nodes.ranks();
  const int64_t edges = ranks.together().sum_of(division.own_edges);
  cut = ranks.together().sum_of(cut);
  division.stats.rank_cut = share_of(cut, edges - ranks.together().sum_of(loops));
  division.stats.rank_share = share_of(ranks.together().max_of(nodes.own_rows()), nodes.rows());
  division.stats.rank_edge_share = share_of(ranks.together().max_of(division.own_edges), edges);
}

}  // namespace

GraphDivision GraphDivision::of(const Topology& whole, const Clusters& clusters, const Ranks& ranks,
                                const Reporter& reporter) {
  GraphDivision division{
      .clusters = {.rank = ranks.rank(),
                   .ranks = ranks.size(),
                   .largest = [ranks](std::span<NodeId> values) { ranks.together().max(values); }}};
  std::vector<int32_t>& owners = division.clusters.owners;
  if (ranks.first()) {
    division.stats = partition_stats(whole, clusters);
    owners = divide_among_ranks(whole, clusters, ranks.size(), reporter);
  }
  ranks.together().broadcast(owners);
  ranks.together().broadcast(std::as_writable_bytes(std::span(&division.stats, 1)));

  std::vector<int32_t> node_owners;
  node_owners.reserve(clusters.num_nodes());
  for (int32_t cluster = 0; cluster < clusters.count(); ++cluster)
    node_owners.resize(clusters.nodes(cluster).end, owners[cluster]);
  division.nodes = std::make_shared<const Shard>(ranks, std::move(node_owners));
  measure_division(whole, division);
  return division;
}

std::shared_ptr<const Topology> GraphDivision::load_own_edges(const Topology& whole) const {
  std::vector<EdgeId> offsets;
  std::vector<NodeId> sources;
  std::vector<float> weights;
  EdgeAttributes attributes{.width = whole.attribute_width()};
  offsets.reserve(int64_t{whole.num_nodes()} + 1);
  sources.reserve(own_edges);
  weights.reserve(whole.weighted() ? own_edges : 0);
  attributes.values.reserve(own_edges * attributes.width);
  const auto append = [](auto& to, const auto& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  for_each_piece(whole, own_ranges(*nodes), [&](NodeRange range, const EdgeBlock& edges) {
    const EdgeId first = std::ssize(sources);
    offsets.resize(range.begin, first);
    for (const EdgeId offset : edges.offsets.first(range.size()))
      offsets.push_back(first + offset - edges.offsets.front());
    append(sources, edges.sources);
    append(weights, edges.weights);
    if (attributes.width > 0) append(attributes.values, whole.incoming_attributes(range).values);
  });
  offsets.resize(int64_t{whole.num_nodes()} + 1, std::ssize(sources));
  return std::make_shared<const OwnEdges>(
      Graph(std::move(offsets), std::move(sources), std::move(weights), std::move(attributes)),
      whole);
}

Degrees measure_degrees(const Topology& graph, const EdgeRules& rules, const Shard& nodes) {
  if (!nodes.divided()) return measure_degrees(graph, rules);
  Degrees degrees = measure_degrees(graph, rules, [&](NodeId node) { return nodes.owns(node); });
  const Ranks& ranks = nodes.ranks();
  // All but one term of each sum are zero, so neither the sign nor rounding matters.
  ranks.together().sum(
      std::span(reinterpret_cast<int32_t*>(degrees.counts.data()), degrees.counts.size()));
  ranks.together().sum(std::span(degrees.inverse_roots));
  degrees.distinct = !ranks.together().any(!degrees.distinct);
  degrees.mean_log = mean_log_of(degrees.counts);
  return degrees;
}

}  // namespace hindsight
