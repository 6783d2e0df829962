#include <algorithm>
#include <array>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/arrays/array_labels.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/source/data_rules.h>
#include <hindsight/io/source/source.h>

namespace hindsight {
namespace {

// The edges come last, since they say nothing of isolated nodes at the end.
NodeId count_nodes(const std::optional<Array>& x, const std::optional<Array>& y,
                   const std::optional<Array>& ids, const Array& edges) {
  if (x && y && count_rows(*x) != count_rows(*y)) {
    throw InputError("{} has shape {}, but {} has shape {}; both need a row per node", x->name(),
                     x->shape_text(), y->name(), y->shape_text());
  }
  if (x) return count_rows(*x);
  if (y) return count_rows(*y);
  return ids ? count_rows(*ids) : count_nodes_in_edges(edges);
}

Array take_edge_index(ArraySet& arrays) {
  if (arrays.has("edge_index")) return arrays.require("edge_index");
  if (!arrays.has("edges")) {
    throw InputError("{} has no edge_index.npy; save the edges there, with shape (2, E)",
                     arrays.name());
  }
  const Array edges = arrays.require("edges");  // An edge a row, even if there are two.
  return edges.columns() == 2 ? edges.transposed() : edges;
}

}  // namespace

void require_row_per_node(const Array& array, NodeId num_nodes) {
  if (count_rows(array) == num_nodes) return;
  throw InputError("{} has shape {}, but there are {} nodes; give it a row per node", array.name(),
                   array.shape_text(), num_nodes);
}

NodeId count_rows(const Array& array) {
  if (array.size() == 0) {
    throw InputError("{} is empty, with shape {}; give it a row per node or remove it",
                     array.name(), array.shape_text());
  }
  return checked_node_count(array.rows());
}

void set_edges(GraphSource& graph, const Array& edges, const std::optional<Array>& weights) {
  graph.edges = stream_edges(edges, weights, graph.num_nodes);
  graph.listed_edges = edges.size() / 2;
  graph.weighted = weights && graph.listed_edges > 0;
}

void set_features(GraphSource& graph, const Array& x, const LoadOptions& options) {
  require_row_per_node(x, graph.num_nodes);
  graph.feature_bases = choose_array_bases(x, options);
  graph.features = stream_features(x, graph.feature_bases);
  graph.feature_width = x.columns();
  graph.held_bytes += x.held_bytes();
}

void set_labels(GraphSource& graph, const Array& y, const LoadOptions& options) {
  require_row_per_node(y, graph.num_nodes);
  require_room_for(y.name(), y.size() * int64_t{sizeof(int32_t)}, options);
  graph.labels = read_labels(y, options);
}

int64_t chosen_split(const std::string& name, int64_t count, const LoadOptions& options) {
  if (!options.read_labels || name == options.val_data || name == options.test_data) return 0;
  if (options.split < 0 || options.split >= count) {
    throw InputError("{} has {}, so there is no split {}; {}", name,
                     count == 1 ? "at most 1 split" : fmt::format("{} splits", count),
                     options.split,
                     count == 1 ? "leave out --split"
                                : fmt::format("give --split a number from 0 to {}", count - 1));
  }
  if (count > 1) {
    options.reporter.notice(fmt::format("{}: using split {} of its {}, 0 to {}; --split chooses",
                                        name, options.split, count, count - 1));
  }
  return options.split;
}

// An array of masks may hold several splits. All such arrays must hold equally many, and an array
// with only one serves every split.
Splits read_array_splits(ArraySet& arrays, NodeId num_nodes, const LoadOptions& options) {
  std::optional<Array> val = arrays.take({"val_idx", "valid_idx", "val_mask", "val_masks"});
  if (!val && DataRules(options).follows_ogb) val = arrays.take({"valid_mask", "valid_masks"});
  std::array sets = {arrays.take({"train_idx", "train_mask", "train_masks"}), val,
                     arrays.take({"test_idx", "test_mask", "test_masks"})};
  const std::array flags = {"is_train", "is_val", "is_test"};
  for (size_t at = 0; at < sets.size() && DataRules(options).finds_splits_by_content; ++at) {
    if (!sets.at(at)) sets.at(at) = arrays.take({flags.at(at)});
  }
  int64_t count = 1;
  for (const std::optional<Array>& set : sets) {
    if (!set) continue;
    const int64_t own = count_node_sets(*set, num_nodes);
    if (own > 1 && count > 1 && own != count) {
      throw InputError("{} holds {} splits, but the masks before it hold {}; they must agree",
                       set->name(), own, count);
    }
    count = std::max(count, own);
  }
  const int64_t split = chosen_split(arrays.name(), count, options);
  const auto read = [&](const std::optional<Array>& set) {
    return set ? read_node_set(*set, num_nodes, options.reporter, split) : std::vector<NodeId>();
  };
  return {.train = read(sets[0]), .val = read(sets[1]), .test = read(sets[2])};
}

bool names_a_graph_array(std::string_view stem) {
  for (const std::string split : {"train", "val", "valid", "test"}) {
    if (stem == split + "_idx" || stem == split + "_mask" || stem == split + "_masks" ||
        stem == "is_" + split)
      return true;
  }
  constexpr std::array kOthers{"edge_index", "edges", "edge_weight",   "edge_attr",  "x",
                               "x_ids",      "y",     "node_features", "node_labels"};
  return std::ranges::count(kOthers, stem) > 0;
}

GraphSource read_array_graph(ArraySet arrays, const LoadOptions& options,
                             std::optional<NodeId> num_nodes) {
  const Array edges = take_edge_index(arrays);
  const std::optional<Array> x = arrays.take({"x", "node_features"});
  const std::optional<Array> ids = arrays.take({"x_ids"});
  const std::optional<Array> y =
      options.read_labels ? arrays.take({"y", "node_labels"}) : std::nullopt;

  GraphSource graph{.name = arrays.name(),
                    .num_nodes = num_nodes ? *num_nodes : count_nodes(x, y, ids, edges)};
  graph.stamp = fmt::format("{} nodes", graph.num_nodes);
  if (options.read_labels) graph.splits = read_array_splits(arrays, graph.num_nodes, options);
  if (y) set_labels(graph, *y, options);
  set_edges(graph, edges, arrays.take({"edge_weight"}));
  if (const auto attributes = arrays.take({"edge_attr"})) set_edge_attributes(graph, *attributes);
  if (x) set_features(graph, *x, options);
  if (ids) {
    require_row_per_node(*ids, graph.num_nodes);
    require_room_for(ids->name(), ids->size() * int64_t{sizeof(int64_t)}, options);
    graph.id_features = read_id_features(*ids, options.reporter);
  }
  const std::set<std::string>& unused = arrays.unused();
  if (options.read_labels)
    report_unused(graph.name, {unused.begin(), unused.end()}, options.reporter);
  return graph;
}

}  // namespace hindsight
