#include <algorithm>
#include <numeric>
#include <utility>

#include <ATen/ops/empty.h>

#include <hindsight/core/error.h>
#include <hindsight/core/halo_sampling.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/engine/embeddings/embedding_rows.h>
#include <hindsight/engine/loading/batch_assembler.h>
#include <hindsight/engine/ranks/graph_division.h>
#include <hindsight/engine/schema.h>
#include <hindsight/engine/storage/placement.h>
#include <hindsight/kernels/front.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

std::shared_ptr<const ClusteredGraph> checked_graph(std::shared_ptr<const ClusteredGraph> graph,
                                                    const EdgeRules& rules) {
  if (!graph || !graph->topology || !graph->features) {
    throw InputError("a loader needs a graph with a topology and features");
  }
  require_attributes("the loader's graph", graph->topology->attribute_width(), rules);
  return graph;
}

LearnedRows learned_rows_of(const ClusteredGraph& graph, const BatchNodes& nodes) {
  const GraphWiring& wiring = wiring_of(graph);
  if (!wiring.vectors) return {};
  const int64_t width = std::ssize(wiring.vector_rows) / graph.num_nodes();
  std::vector<NodeId> rows;
  rows.reserve((nodes.own.size() + nodes.halo.size()) * width);
  for (const std::vector<NodeId>* part : {&nodes.own, &nodes.halo}) {
    for (const NodeId node : *part) {
      std::copy_n(wiring.vector_rows.begin() + (node * width), width, std::back_inserter(rows));
    }
  }
  return lookup_of(std::move(rows));
}

int64_t structure_bytes(const Subgraph& graph) {
  const Adjacency& edges = graph.blocks().adjacency();
  const int64_t edge_bytes = edges.inner.values.empty() ? 4 : 8;
  return (graph.num_edges() * edge_bytes) + (graph.num_own() * 32) + (graph.num_halo() * 12) +
         (4 * std::ssize(edges.attributes.values));
}

}  // namespace

Embeddings inputs_of(const HostBatch& host, const Rows& own_features) {
  if (!host.is_sample) return {own_features, host.halo_features()};
  const std::span places(*host.places);
  return {own_features.picked(places.first(host.first_layer_own)),
          own_features.picked(places.subspan(host.first_layer_own))};
}

BatchAssembler::BatchAssembler(std::shared_ptr<const ClusteredGraph> graph, const EdgeRules& rules)
    : graph_(checked_graph(std::move(graph), rules)),
      rules_(rules),
      task_(task_of(*graph_)),
      degrees_(std::make_shared<const Degrees>(
          measure_degrees(*graph_->topology, rules, *shard_of(*graph_)))) {}

AdjacencyBuilder BatchAssembler::take_builder() {
  const std::scoped_lock lock(builders_mutex_);
  if (idle_builders_.empty()) return {graph_->topology, rules_, degrees_};
  AdjacencyBuilder builder = std::move(idle_builders_.back());
  idle_builders_.pop_back();
  return builder;
}

Adjacency BatchAssembler::build(const BatchNodes& nodes) {
  AdjacencyBuilder builder = take_builder();
  Adjacency edges = builder.build(nodes);
  const std::scoped_lock lock(builders_mutex_);
  idle_builders_.push_back(std::move(builder));
  return edges;
}

BatchStructure BatchAssembler::structure(std::shared_ptr<const BatchNodes> nodes) {
  Adjacency edges = build(*nodes);
  return with_edges(std::move(nodes), std::move(edges));
}

BatchStructure BatchAssembler::structure(const BatchNodes& all,
                                         std::shared_ptr<const BatchNodes> kept, double rate) {
  // As under sampling, only normalised weights make up for the edges that are left out.
  const bool scales = rate > 0 && !degrees()->inverse_roots.empty();
  Adjacency edges =
      with_halo(build(all), all.halo, kept->halo, scales ? static_cast<float>(1 / rate) : 1);
  return with_edges(std::move(kept), std::move(edges));
}

BatchStructure BatchAssembler::with_edges(std::shared_ptr<const BatchNodes> nodes,
                                          Adjacency edges) const {
  const std::vector<uint32_t>& all_degrees = degrees_->counts;
  std::vector<float> degrees(nodes->own.size() + nodes->halo.size());
  std::vector<NodeId> user_ids(degrees.size());
  size_t next = 0;
  for (const std::vector<NodeId>* part : {&nodes->own, &nodes->halo}) {
    for (const NodeId node : *part) {
      degrees[next] = static_cast<float>(all_degrees[node]);
      user_ids[next++] = graph_->user_id(node);
    }
  }
  Subgraph graph(std::move(edges), std::move(degrees), std::move(user_ids));
  return {std::move(nodes), {std::move(graph)}};
}

HostBatch BatchAssembler::fetch(BatchStructure structure, bool with_features,
                                Lookahead ahead) const {
  if (with_features && ahead.halos && !wiring_of(*graph_).remote_features)
    graph_->features->expect(ahead.halos);
  const std::shared_ptr<const BatchNodes> nodes = structure.nodes;
  const auto features_of = [&](const std::vector<NodeId>& ids) -> std::function<Rows()> {
    if (with_features) return graph_->features->fetch({nodes, &ids});
    return [rows = std::ssize(ids)] { return at::empty({rows, 0}, at::kFloat); };
  };
  return {.structure = std::move(structure),
          .with_features = with_features,
          .own_features = features_of(nodes->own),
          .halo_features = with_features && wiring_of(*graph_).remote_features
                               ? nullptr
                               : features_of(nodes->halo),
          .train_rows = rows_among(task_->training_seeds(*graph_), nodes->ranges),
          .transit = BatchTransit{
              .ahead = std::move(ahead),
              .learned = with_features ? learned_rows_of(*graph_, *nodes) : LearnedRows()}};
}

HostBatch BatchAssembler::around_seeds(std::span<const NodeId> seeds) const {
  const auto nodes = std::make_shared<const BatchNodes>(
      BatchNodes{.ranges = runs_of(seeds), .own = {seeds.begin(), seeds.end()}});
  return {.structure = BatchStructure{nodes},
          .train_rows = rows_among(task_->training_seeds(*graph_), nodes->ranges),
          .is_sample = true};
}

HostBatch BatchAssembler::sampled(const Sample& sample) const {
  HostBatch host = around_seeds(std::span(sample.nodes).first(sample.reached.front()));
  if (wiring_of(*graph_).vectors)
    host.transit.learned = learned_rows_of(*graph_, {.own = sample.nodes});
  host.rising = std::make_shared<const std::vector<NodeId>>(sample.rising);
  host.places = std::make_shared<const std::vector<NodeId>>(sample.places);
  host.first_layer_own = sample.edges.num_rows();
  return host;
}

std::vector<Subgraph> BatchAssembler::layers(const Sample& sample,
                                             const NeighborSampler& sampler) const {
  std::vector<NodeId> user_ids = sample.nodes;
  for (NodeId& node : user_ids) node = graph_->user_id(node);
  std::vector<Subgraph> layers;
  for (int64_t hops = std::ssize(sample.reached) - 2; hops >= 0; --hops) {
    const int64_t count = sample.reached[hops + 1];
    layers.emplace_back(sampler.edges_within(sample, hops),
                        std::vector(sample.degrees.begin(), sample.degrees.begin() + count),
                        std::vector(user_ids.begin(), user_ids.begin() + count));
  }
  return layers;
}

HostBatch BatchAssembler::fetch_sampled(HostBatch host) const {
  if (!wiring_of(*graph_).remote_features) host.own_features = graph_->features->fetch(host.rising);
  return host;
}

BatchTargets BatchAssembler::targets(const HostBatch& host) const {
  const at::Tensor rows = at::empty({std::ssize(host.train_rows)}, at::kLong);
  std::ranges::copy(host.train_rows, rows.data_ptr<int64_t>());
  return {rows, task_->targets(*graph_, *host.structure.nodes, host.train_rows)};
}

std::unique_ptr<Batch> BatchAssembler::finish(HostBatch host, const Embeddings& x,
                                              const BatchTargets& targets, RandomKey key) const {
  if (host.is_sample) host.transit.layers = host.structure.graphs;
  return std::make_unique<Batch>(
      Batch{.graph = host.structure.graphs.front(),
            .x = x,
            .state = LayerState(key),
            .train_rows = targets.rows,
            .train_labels = targets.labels,
            .source = graph_,
            .nodes = host.structure.nodes,
            .transit = std::make_shared<BatchTransit>(std::move(host.transit))});
}

// In whole clusters, so that few of the edges lead into a halo.
at::Tensor aggregate_features(BatchAssembler& assembler, const AggregateOptions& options) {
  const ClusteredGraph& graph = *assembler.graph();
  at::Tensor all;
  NodeId first = 0;
  for (const NodeId end : graph.clusters.offsets) {
    if (end - first < kNodesSummedAtOnce && end < graph.num_nodes()) continue;
    std::vector<NodeId> own(end - first);
    std::iota(own.begin(), own.end(), first);
    const auto nodes = std::make_shared<const BatchNodes>(batch_of(*graph.topology, own));
    const HostBatch host = assembler.fetch(assembler.structure(nodes), /*with_features=*/true);
    at::Tensor sums =
        aggregate(inputs_of(host, host.own_features()), host.structure.graphs.front(), options);
    if (std::ssize(own) == graph.num_nodes()) return sums;
    if (first == 0) all = sums.new_empty({graph.num_nodes(), sums.size(1)});
    all.slice(0, std::exchange(first, end), end).copy_(sums);
  }
  return all;
}

BatchStructure KeptBatches::structure(BatchPass& pass, int64_t index) {
  std::unique_lock lock(mutex_);
  if (const auto found = kept_.find(pass.clusters(index)); found != kept_.end())
    return found->second;
  lock.unlock();
  BatchStructure made = assembler_->structure(pass.nodes(index));
  const int64_t bytes = structure_bytes(made.graphs.front());
  lock.lock();
  if (bytes <= room_ && kept_.emplace(pass.clusters(index), made).second) room_ -= bytes;
  return made;
}

}  // namespace hindsight
