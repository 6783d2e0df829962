#include <algorithm>

#include <ATen/ops/empty.h>

#include <hindsight/core/error.h>
#include <hindsight/engine/batch_assembler.h>
#include <hindsight/engine/embedding_table.h>
#include <hindsight/engine/input_widths.h>
#include <hindsight/engine/table_lookup.h>

namespace hindsight {
namespace {

int64_t rows_per_node(const ClusteredGraph& graph) {
  return std::max<int64_t>(graph.table->shape().id_width, 1);
}

std::shared_ptr<const ClusteredGraph> checked_graph(std::shared_ptr<const ClusteredGraph> graph,
                                                    const EdgeRules& rules) {
  if (!graph || !graph->topology || !graph->features) {
    throw InputError("a loader needs a graph with a topology and features");
  }
  require_attributes("the loader's graph", graph->topology->attribute_width(), rules);
  if (graph->table && std::ssize(graph->table_rows) != graph->num_nodes() * rows_per_node(*graph)) {
    throw InputError("a loader needs {} table_rows for each of {} nodes, got {}",
                     rows_per_node(*graph), graph->num_nodes(), graph->table_rows.size());
  }
  return graph;
}

LearnedRows learned_rows_of(const ClusteredGraph& graph, const BatchNodes& nodes) {
  const int64_t width = rows_per_node(graph);
  std::vector<NodeId> rows;
  rows.reserve((nodes.own.size() + nodes.halo.size()) * width);
  for (const std::vector<NodeId>* part : {&nodes.own, &nodes.halo}) {
    for (const NodeId node : *part) {
      std::copy_n(graph.table_rows.begin() + (node * width), width, std::back_inserter(rows));
    }
  }
  return lookup_of(std::move(rows));
}

template <typename T>
at::Tensor labels_of(const Labels& labels, const BatchNodes& nodes,
                     const std::vector<int64_t>& rows) {
  const int64_t width = labels.width();
  at::Tensor result = at::empty({std::ssize(rows), width}, c10::CppTypeToScalarType<T>::value);
  T* next = result.data_ptr<T>();
  for (const int64_t row : rows) {
    for (int64_t c = 0; c < width; ++c) {
      *next++ = static_cast<T>(labels.values[(nodes.own[row] * width) + c]);
    }
  }
  return result;
}

}  // namespace

BatchAssembler::BatchAssembler(std::shared_ptr<const ClusteredGraph> graph, const EdgeRules& rules)
    : graph_(checked_graph(std::move(graph), rules)), builder_(graph_->topology, rules) {}

BatchStructure BatchAssembler::structure(std::shared_ptr<const BatchNodes> nodes) {
  const std::vector<float>& all_degrees = *builder_.degrees();
  std::vector<float> degrees(nodes->own.size() + nodes->halo.size());
  std::vector<NodeId> user_ids(degrees.size());
  size_t next = 0;
  for (const std::vector<NodeId>* part : {&nodes->own, &nodes->halo}) {
    for (const NodeId node : *part) {
      degrees[next] = all_degrees[node];
      user_ids[next++] = graph_->user_id(node);
    }
  }
  const std::scoped_lock lock(builder_mutex_);
  Subgraph graph(builder_.build(*nodes), std::move(degrees), std::move(user_ids));
  return {std::move(nodes), std::move(graph)};
}

HostBatch BatchAssembler::fetch(BatchStructure structure, bool with_features,
                                Lookahead ahead) const {
  if (with_features && ahead.halos) graph_->features->expect(ahead.halos);
  const std::shared_ptr<const BatchNodes> nodes = structure.nodes;
  const auto features_of = [&](const std::vector<NodeId>& ids) -> std::function<Rows()> {
    if (with_features) return graph_->features->fetch({nodes, &ids});
    return [rows = std::ssize(ids)] { return at::empty({rows, 0}, at::kFloat); };
  };
  return {
      .structure = std::move(structure),
      .own_features = features_of(nodes->own),
      .halo_features = features_of(nodes->halo),
      .train_rows = rows_among(graph_->splits.train, nodes->ranges),
      .ahead = std::move(ahead),
      .learned = with_features && graph_->table ? learned_rows_of(*graph_, *nodes) : LearnedRows()};
}

std::unique_ptr<Batch> BatchAssembler::finish(HostBatch host, RandomKey key) const {
  const Labels& labels = graph_->labels;
  const BatchNodes& nodes = *host.structure.nodes;
  const at::Tensor train_rows = at::empty({std::ssize(host.train_rows)}, at::kLong);
  std::ranges::copy(host.train_rows, train_rows.data_ptr<int64_t>());
  return std::make_unique<Batch>(
      Batch{.graph = std::move(host.structure.graph),
            .x = {host.own_features(), host.halo_features()},
            .state = LayerState(key),
            .train_rows = train_rows,
            .train_labels = labels.multi_label
                                ? labels_of<float>(labels, nodes, host.train_rows)
                                : labels_of<int64_t>(labels, nodes, host.train_rows).squeeze(1),
            .source = graph_,
            .nodes = host.structure.nodes,
            .ahead = std::move(host.ahead),
            .learned = std::move(host.learned)});
}

}  // namespace hindsight
