#include <algorithm>
#include <array>
#include <numeric>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/node_set.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/sampler.h>

namespace hindsight {
namespace {

// Calls a visitor with the index and the edges of each of the rising `nodes`. They are taken in
// parallel pieces of a bounded number of edges, each with a visitor of its own.
template <typename Visit>
void for_each_list(const Topology& graph, const Degrees& degrees, std::span<const NodeId> nodes,
                   const Visit& make_visitor) {
  constexpr int64_t kNodeCost = 16;
  std::vector<int64_t> work{0};
  for (const NodeId node : nodes) work.push_back(work.back() + kNodeCost + degrees.counts[node]);
  const bool in_ram = graph.in_memory();
  const auto read_piece = [&](int64_t begin, int64_t end) {
    const EdgeBlock edges = in_ram ? graph.incoming({0, graph.num_nodes()})
                                   : graph.incoming_of(nodes.subspan(begin, end - begin));
    auto visit = make_visitor();
    for (int64_t i = begin; i < end; ++i) visit(i, edges.slice(in_ram ? nodes[i] : i - begin, 1));
  };
  parallel_for_uneven(std::ssize(nodes), [&](int64_t i) { return work[i]; }, 1 << 15, read_piece);
}

// Turns the edges' sources from nodes of the graph into places in the sample.
void renumber(NodeSet& members, Sample& sample) {
  members.number();
  sample.rising = members.members();
  std::vector<NodeId> index_at(sample.nodes.size());
  for (const NodeId node : sample.nodes) {
    index_at[members.place_of(node)] = static_cast<NodeId>(sample.places.size());
    sample.places.push_back(members.place_of(node));
  }
  std::vector<NodeId>& sources = sample.edges.columns;
  parallel_for(std::ssize(sources), 1 << 15, [&](int64_t begin, int64_t end) {
    for (int64_t e = begin; e < end; ++e) sources[e] = index_at[members.place_of(sources[e])];
  });
  sample.edges.num_columns = std::ssize(sample.nodes);
}

Sample drawn_around(const NeighborSampler& sampler, std::span<const NodeId> seeds, RandomKey key) {
  return sampler.expand(seeds, [&](std::span<const NodeId> targets, int64_t hop, EdgeLists& lists) {
    sampler.draw(targets, [hop](NodeId) { return hop; }, key, lists);
  });
}

}  // namespace

void validate(const SamplingOptions& options) {
  constexpr int64_t kMost = 1 << 16;
  for (const int64_t count : options.fanout) {
    if (count == -1 || (count > 0 && count <= kMost)) continue;
    throw InputError("each fanout must be from 1 to {}, or -1 for all neighbours; got {}", kMost,
                     count);
  }
}

NeighborSampler::NeighborSampler(std::shared_ptr<const Topology> graph, const EdgeRules& rules,
                                 std::shared_ptr<const Degrees> degrees, SamplingOptions options)
    : graph_(std::move(graph)),
      rules_(rules),
      degrees_(std::move(degrees)),
      options_(std::move(options)) {
  validate(options_);
  if (options_.fanout.empty()) throw InputError("sampling needs a fanout for each layer");
}

void NeighborSampler::check_seeds(std::span<const NodeId> seeds) const {
  if (!seeds.empty() &&
      (seeds.front() < 0 || seeds.back() >= graph_->num_nodes() || !rises_strictly(seeds))) {
    throw InputError("seed nodes must rise within 0 to {}", graph_->num_nodes() - 1);
  }
}

Sample NeighborSampler::sample(std::span<const NodeId> seeds, RandomKey key) const {
  check_seeds(seeds);
  Sample drawn = drawn_around(*this, seeds, key);
  if (!options_.induced) return drawn;
  return induce(seeds, drawn.rising, edges_from(drawn.rising, drawn.rising));
}

EdgeLists NeighborSampler::no_lists() const {
  return {.attributes = {.width = rules_.attributes ? graph_->attribute_width() : 0}};
}

Sample NeighborSampler::expand(std::span<const NodeId> seeds, const Draw& draw) const {
  Sample sample{.nodes = {seeds.begin(), seeds.end()}, .reached = {std::ssize(seeds)}};
  EdgeLists lists = no_lists();
  NodeSet members(graph_->num_nodes());
  for (const NodeId seed : seeds) members.insert(seed);
  for (int64_t hop = 0; hop < std::ssize(options_.fanout); ++hop) {
    const EdgeId first = lists.edges.num_entries();
    draw(std::span(sample.nodes).subspan(lists.edges.num_rows()), hop, lists);
    NodeSet found(graph_->num_nodes());
    for (const NodeId source : std::span(lists.edges.columns).subspan(first)) found.insert(source);
    for (const NodeId node : found.members()) {
      if (!members.contains(node)) sample.nodes.push_back(node);
      members.insert(node);
    }
    sample.reached.push_back(std::ssize(sample.nodes));
  }
  sample.edges = std::move(lists.edges);
  sample.attributes = std::move(lists.attributes);
  renumber(members, sample);
  sample.degrees.reserve(sample.nodes.size());
  for (const NodeId node : sample.nodes)
    sample.degrees.push_back(static_cast<float>(degrees_->counts[node]));
  return sample;
}

EdgeLists NeighborSampler::edges_from(std::span<const NodeId> members,
                                      std::span<const NodeId> targets) const {
  NodeSet kept(graph_->num_nodes());
  for (const NodeId node : members) kept.insert(node);
  kept.number();
  struct Row {
    std::vector<NodeId> sources;
    std::vector<float> weights;
    std::vector<float> attributes;
  };
  std::vector<Row> rows(targets.size());
  EdgeLists lists = no_lists();
  const int64_t width = lists.attributes.width;
  const auto keep_members = [&](int64_t i, const EdgeBlock& edges) {
    const EdgeAttributes all =
        width > 0 ? graph_->incoming_attributes({targets[i], targets[i] + 1}) : EdgeAttributes();
    for (int64_t e = 0; e < std::ssize(edges.sources); ++e) {
      if (!kept.contains(edges.sources[e])) continue;
      rows[i].sources.push_back(kept.place_of(edges.sources[e]));
      if (!edges.weights.empty()) rows[i].weights.push_back(edges.weights[e]);
      std::copy_n(all.values.begin() + (e * width), width, std::back_inserter(rows[i].attributes));
    }
  };
  for_each_list(*graph_, *degrees_, targets, [&] { return keep_members; });

  for (const Row& row : rows) {
    std::ranges::copy(row.sources, std::back_inserter(lists.edges.columns));
    std::ranges::copy(row.weights, std::back_inserter(lists.edges.values));
    std::ranges::copy(row.attributes, std::back_inserter(lists.attributes.values));
    lists.edges.offsets.push_back(std::ssize(lists.edges.columns));
  }
  return lists;
}

// Induced edges bring nodes closer to the seeds, so the hops are found anew.
Sample NeighborSampler::induce(std::span<const NodeId> seeds, std::span<const NodeId> members,
                               EdgeLists lists) const {
  const auto graph =
      std::make_shared<Graph>(std::move(lists.edges.offsets), std::move(lists.edges.columns),
                              std::move(lists.edges.values), std::move(lists.attributes));
  const NeighborSampler whole(graph, rules_,
                              std::make_shared<Degrees>(measure_degrees(*graph, rules_)),
                              {.fanout = std::vector<int64_t>(options_.fanout.size(), -1)});
  std::vector<NodeId> places(seeds.begin(), seeds.end());
  for (NodeId& seed : places)
    seed = static_cast<NodeId>(std::ranges::lower_bound(members, seed) - members.begin());
  Sample sample = drawn_around(whole, places, RandomKey());
  for (std::vector<NodeId>* nodes : {&sample.nodes, &sample.rising}) {
    for (NodeId& node : *nodes) node = members[node];
  }
  return sample;
}

NeighborDraw NeighborSampler::draw_at(NodeId node, int64_t hop) const {
  return {options_.fanout[hop], options_.replace, options_.sampler == Sampler::kLabor,
          rules_.self_loops, degrees_->counts[node]};
}

void NeighborSampler::draw(std::span<const NodeId> targets,
                           const std::function<int64_t(NodeId)>& hop_of, RandomKey key,
                           EdgeLists& lists) const {
  Csr& edges = lists.edges;
  const int64_t first_row = edges.num_rows();
  for (const NodeId node : targets)
    edges.offsets.push_back(edges.num_entries() + draw_at(node, hop_of(node)).edges());
  edges.columns.resize(edges.num_entries());
  if (weighs_draws()) edges.values.resize(edges.num_entries());
  lists.attributes.values.resize(edges.num_entries() * lists.attributes.width);
  for_each_list(*graph_, *degrees_, targets, [&] {
    return [&, picks = std::vector<int64_t>()](int64_t i, const EdgeBlock& list) mutable {
      write_row(targets[i], list, draw_at(targets[i], hop_of(targets[i])), key, picks,
                edges.offsets[first_row + i], lists);
    };
  });
}

void NeighborSampler::write_row(NodeId target, const EdgeBlock& edges, const NeighborDraw& draw,
                                RandomKey key, std::vector<int64_t>& picks, EdgeId first,
                                EdgeLists& lists) const {
  const int64_t listed = std::ssize(edges.sources);
  picks.resize(draw.edges());
  draw.pick(target, edges.sources.data(), listed, key, picks.data());

  const int64_t width = lists.attributes.width;
  const EdgeAttributes given =
      width > 0 ? graph_->incoming_attributes({target, target + 1}) : EdgeAttributes();
  for (int64_t i = 0; i < std::ssize(picks); ++i) {
    const bool added = picks[i] == listed;
    const NodeId source = added ? target : edges.sources[picks[i]];
    lists.edges.columns[first + i] = source;
    if (width > 0 && !added) {
      std::copy_n(given.values.begin() + (picks[i] * width), width,
                  lists.attributes.values.begin() + ((first + i) * width));
    }
    if (lists.edges.values.empty()) continue;
    float weight = degrees_->scale(source, target);
    if (!added && !edges.weights.empty()) weight *= edges.weights[picks[i]];
    if (rules_.normalize) weight *= draw.boost(i);
    lists.edges.values[first + i] = weight;
  }
}

Adjacency NeighborSampler::edges_within(const Sample& sample, int64_t hops) const {
  const Csr& all = sample.edges;
  const int64_t own = sample.reached.at(hops);
  const int64_t width = sample.attributes.width;
  Adjacency result{.inner = Csr{.num_columns = own, .offsets = std::vector<EdgeId>(own + 1)},
                   .outer = Csr{.num_columns = sample.reached.at(hops + 1) - own,
                                .offsets = std::vector<EdgeId>(own + 1)},
                   .distinct = draws_distinct(),
                   .attributes = {width, std::vector<float>(width * all.offsets[own])},
                   .mean_log_degree = degrees_->mean_log};
  for (int64_t row = 0; row < own; ++row) {
    const auto sources = std::span(all.columns).subspan(all.offsets[row], all.row_size(row));
    result.inner.offsets[row + 1] =
        result.inner.offsets[row] +
        std::ranges::count_if(sources, [&](NodeId s) { return s < own; });
    result.outer.offsets[row + 1] = all.offsets[row + 1] - result.inner.offsets[row + 1];
  }
  for (int64_t row = 0; row < own && scales_sums(); ++row) {
    const auto count = static_cast<float>(all.row_size(row));
    result.sum_scales.push_back(count > 0 ? sample.degrees[row] / count : 1);
  }
  const std::array blocks{&result.inner, &result.outer};
  for (Csr* block : blocks) {
    block->columns.resize(block->num_entries());
    block->values.resize(all.values.empty() ? 0 : block->num_entries());
  }
  parallel_for(own, 2048, [&](int64_t begin, int64_t end) {
    std::array next{result.inner.offsets[begin], result.outer.offsets[begin]};
    for (int64_t row = begin; row < end; ++row) {
      // Attributes lie row by row, those of the inner edges first.
      const std::array before{result.outer.offsets[row], result.inner.offsets[row + 1]};
      for (EdgeId e = all.offsets[row]; e < all.offsets[row + 1]; ++e) {
        const size_t side = all.columns[e] < own ? 0 : 1;
        const EdgeId to = next[side]++;
        blocks[side]->columns[to] = all.columns[e] - static_cast<NodeId>(side * own);
        if (!all.values.empty()) blocks[side]->values[to] = all.values[e];
        std::copy_n(sample.attributes.values.begin() + (e * width), width,
                    result.attributes.values.begin() + ((before[side] + to) * width));
      }
    }
  });
  return result;
}

}  // namespace hindsight
