#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/batching.h>
#include <hindsight/core/neighbor_draw.h>
#include <hindsight/core/random.h>

namespace hindsight {

/// Throws InputError for a fan-out that is neither -1 nor positive.
void validate(const SamplingOptions& options);

/// A list of incoming edges for each of some nodes.
struct EdgeLists {
  Csr edges;
  EdgeAttributes attributes;
};

/// The neighbourhood of some seeds.
struct Sample {
  /// The seeds, and then the nodes that each hop reached first. Each of those parts rises.
  std::vector<NodeId> nodes;
  std::vector<int64_t> reached;  ///< How many lie within 0 hops, within 1, and so on.
  std::vector<NodeId> rising;    ///< The same nodes sorted by id, as stores want them.
  std::vector<NodeId> places;    ///< Where each of `nodes` is in `rising`.
  std::vector<float> degrees;
  /// A row for each node that is not in the last hop. The columns are places in `nodes`.
  Csr edges;
  EdgeAttributes attributes;
};

/// Draws neighbours (Hamilton, Ying and Leskovec, 2017). A node's neighbours are drawn once, in the
/// hop that first reaches it, and serve every layer. The draw depends only on the key and the node,
/// not on the threads. A loop that the rules ask for is always kept. Normalised weights are
/// multiplied by (neighbours / neighbours drawn), which leaves their sum unbiased. Thread-safe.
class NeighborSampler {
 public:
  /// `degrees` are those of `graph` under `rules`.
  NeighborSampler(std::shared_ptr<const Topology> graph, const EdgeRules& rules,
                  std::shared_ptr<const Degrees> degrees, SamplingOptions options);

  /// Throws InputError unless `seeds` rise within the graph, as `sample` needs them to.
  void check_seeds(std::span<const NodeId> seeds) const;
  Sample sample(std::span<const NodeId> seeds, RandomKey key) const;

  /// The edges of the layer that computes the nodes within `hops` of the seeds.
  Adjacency edges_within(const Sample& sample, int64_t hops) const;

  // The steps of `sample`, for ranks that each have only some of the edges.
  /// Appends a list for each of the rising `targets`, with the graph's nodes as columns.
  using Draw = std::function<void(std::span<const NodeId> targets, int64_t hop, EdgeLists& lists)>;
  Sample expand(std::span<const NodeId> seeds, const Draw& draw) const;
  void draw(std::span<const NodeId> targets, const std::function<int64_t(NodeId)>& hop_of,
            RandomKey key, EdgeLists& lists) const;
  /// The edges into the rising `targets` from the rising `members`, whose places are the columns.
  EdgeLists edges_from(std::span<const NodeId> members, std::span<const NodeId> targets) const;
  /// The sample around `seeds` in the subgraph of `members`, which has these `lists`.
  Sample induce(std::span<const NodeId> seeds, std::span<const NodeId> members,
                EdgeLists lists) const;

  const SamplingOptions& options() const { return options_; }
  EdgeLists no_lists() const;
  /// `weighted` tells whether the lists from `edges_from` have weights, and `weighs_draws` whether
  /// those from `draw` do.
  bool weighted() const { return graph_->weighted(); }
  bool weighs_draws() const { return rules_.normalize || weighted(); }
  /// Adjacency::distinct of every layer, and whether it has `sum_scales`.
  bool draws_distinct() const {
    return degrees_->distinct && (options_.induced || !options_.replace);
  }
  bool scales_sums() const { return !rules_.normalize && !options_.induced; }

 private:
  void write_row(NodeId target, const EdgeBlock& edges, const NeighborDraw& draw, RandomKey key,
                 std::vector<int64_t>& picks, EdgeId first, EdgeLists& lists) const;
  NeighborDraw draw_at(NodeId node, int64_t hop) const;

  std::shared_ptr<const Topology> graph_;
  EdgeRules rules_;
  std::shared_ptr<const Degrees> degrees_;
  SamplingOptions options_;
};

}  // namespace hindsight
