#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <string_view>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/io/dataset.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/source/source_checks.h>

namespace hindsight {
namespace {

// The position of the first NaN or infinity, or the size.
int64_t first_not_finite(std::span<const float> values) {
  return std::ranges::find_if_not(values, [](float value) { return std::isfinite(value); }) -
         values.begin();
}

NodeId row_holding(std::span<const EdgeId> offsets, int64_t position) {
  return static_cast<NodeId>(std::ranges::upper_bound(offsets, position) - offsets.begin() - 1);
}

void validate_sparse_layout(const Features& x, int64_t rows, std::span<const NodeId> user_ids) {
  if (std::ssize(x.offsets) - 1 != rows) {
    throw InputError("there are {} feature rows for {} nodes", x.offsets.size() - 1, rows);
  }
  if (x.offsets.front() != 0 || x.offsets.back() != std::ssize(x.values) ||
      x.columns.size() != x.values.size() || !std::ranges::is_sorted(x.offsets)) {
    throw InputError("sparse features need a column per value, and offsets that rise from 0 to {}",
                     x.values.size());
  }
  for (NodeId row = 0; row < rows; ++row) {
    int32_t previous = -1;
    for (EdgeId entry = x.offsets[row]; entry < x.offsets[row + 1]; ++entry) {
      if (x.columns[entry] <= previous || x.columns[entry] >= x.width) {
        throw InputError("node {} has feature column {}; columns must rise, from 0 to at most {}",
                         user_ids.empty() ? row : user_ids[row], x.columns[entry], x.width - 1);
      }
      previous = x.columns[entry];
    }
  }
}

// Whether `count` values are `rows` rows of `width`. It divides, because an absurd width would
// overflow the product.
bool fills_matrix(int64_t count, NodeId rows, int64_t width) {
  return rows == 0 ? count == 0 : count % rows == 0 && count / rows == width;
}

// `user_ids` has an entry per row, or none if rows go by the user's ids.
void validate_finite(const Features& x, std::span<const NodeId> user_ids) {
  const int64_t entry = first_not_finite(x.values);
  if (entry == std::ssize(x.values)) return;
  const auto row = x.sparse() ? row_holding(x.offsets, entry) : entry / x.width;
  throw InputError("node {} has {} in feature column {}; replace it with a finite float32 number",
                   user_ids.empty() ? row : user_ids[row], x.values[entry],
                   x.sparse() ? x.columns[entry] : entry % x.width);
}

void validate_layout(const Features& x, NodeId rows, std::span<const NodeId> user_ids) {
  if (x.sparse()) {
    validate_sparse_layout(x, rows, user_ids);
  } else if (!fills_matrix(std::ssize(x.values), rows, x.width)) {
    throw InputError("there are {} feature values for {} nodes of width {}", x.values.size(), rows,
                     x.width);
  }
}

void validate_finite(const EdgeChunk& edges) {
  if (const int64_t at = first_not_finite(edges.weights); at < std::ssize(edges.weights)) {
    throw InputError("the edge from node {} to node {} has weight {}; weights must be finite",
                     edges.sources[at], edges.targets[at], edges.weights[at]);
  }
  const int64_t at = first_not_finite(edges.attributes);
  if (at == std::ssize(edges.attributes)) return;
  const int64_t width = attribute_width_of(edges);
  throw InputError(
      "the edge from node {} to node {} has {} in attribute column {}; attributes must be finite",
      edges.sources[at / width], edges.targets[at / width], edges.attributes[at], at % width);
}

// The edges are streamed only to name the one at fault.
void validate_held_edges(const Dataset& data) {
  const auto finite = [](std::span<const float> all) {
    return first_not_finite(all) == std::ssize(all);
  };
  if (finite(data.graph.weights()) && finite(data.graph.attributes().values)) return;
  const TakeEdges check = [](const EdgeChunk& edges) { validate_finite(edges); };
  stream_graph(data.graph, data.user_ids.empty() ? check : renumbering(data.user_ids, check));
}

// What a Dataset and a GraphSource both hold in RAM.
struct NodeView {
  std::string_view name;
  NodeId nodes = 0;
  int64_t feature_width = 0;
  int64_t attribute_width = 0;
  const IdFeatures& id_features;
  const Labels& labels;
  const Splits& splits;
  std::span<const double> feature_bases;
  std::span<const NodeId> rowless;
  const NodeNames* node_names = nullptr;
  std::span<const NodeId> user_ids;

  NodeId user_id(NodeId node) const { return user_ids.empty() ? node : user_ids[node]; }
};

NodeView view_of(const Dataset& data) {
  return {
      data.name,        data.num_nodes(),      data.features.width, data.graph.attribute_width(),
      data.id_features, data.labels,           data.splits,         data.feature_bases,
      data.rowless,     data.node_names.get(), data.user_ids};
}

NodeView view_of(const GraphSource& source) {
  return {source.name,        source.num_nodes,       source.feature_width, source.attribute_width,
          source.id_features, source.labels,          source.splits,        source.feature_bases,
          source.rowless,     source.node_names.get()};
}

template <typename Check>
void naming_the_graph(std::string_view name, const Check& check) {
  try {
    check();
  } catch (const InputError& error) {
    if (name.empty()) throw;
    throw InputError("{}: {}", name, error.what());
  }
}

void validate_user_ids(const Dataset& data) {
  if (!data.user_ids.empty() && std::ssize(data.user_ids) != data.num_nodes()) {
    throw InputError("there are {} user ids for {} nodes", data.user_ids.size(), data.num_nodes());
  }
}

void validate_id_features(const NodeView& data) {
  const auto& [width, values] = data.id_features;
  if (!fills_matrix(std::ssize(values), data.nodes, width)) {
    throw InputError("there are {} id feature values for {} nodes with {} each", values.size(),
                     data.nodes, width);
  }
  const auto bad =
      std::ranges::find_if(values, [](int64_t id) { return id < IdFeatures::kMissing; });
  if (bad == values.end()) return;
  throw InputError("node {} has the id feature {}, but ids run from 0, with -1 for none",
                   data.user_id(static_cast<NodeId>((bad - values.begin()) / width)), *bad);
}

void validate_bases_and_rowless(const NodeView& data) {
  if (!data.feature_bases.empty() && std::ssize(data.feature_bases) != data.feature_width) {
    throw InputError("there are {} feature bases for {} columns", data.feature_bases.size(),
                     data.feature_width);
  }
  const std::span<const NodeId> nodes = data.rowless;
  if (nodes.empty()) return;
  if (nodes.front() < 0 || nodes.back() >= data.nodes ||
      std::ranges::adjacent_find(nodes, std::greater_equal()) != nodes.end()) {
    throw InputError("the nodes without a row must rise, from 0 to at most {}", data.nodes - 1);
  }
}

void validate_labels(const NodeView& data) {
  const Labels& y = data.labels;
  if (y.values.empty()) return;
  if (!fills_matrix(std::ssize(y.values), data.nodes, y.width())) {
    throw InputError("there are {} label values for {} nodes with {} each", y.values.size(),
                     data.nodes, y.width());
  }
  const int64_t highest = y.multi_label ? 1 : y.num_classes - 1;
  for (NodeId node = 0; node < data.nodes; ++node) {
    for (const int32_t value : std::span(y.values).subspan(node * y.width(), y.width())) {
      if (value < Labels::kUnlabeled || value > highest) {
        throw InputError("node {} has label {}, but labels run from 0 to {}, with -1 for none",
                         data.user_id(node), value, highest);
      }
      if ((value >= 0) != y.labeled(node)) {
        throw InputError("node {} is labelled for some classes only; label it for all or none",
                         data.user_id(node));
      }
    }
  }
}

void validate_split(const NodeView& data, std::string_view split, std::span<const NodeId> nodes) {
  NodeId previous = -1;
  for (const NodeId node : nodes) {
    if (node < 0 || node >= data.nodes) {
      throw InputError("the {} split names node {}, but ids run from 0 to {}", split, node,
                       data.nodes - 1);
    }
    if (!data.labels.labeled(node)) {
      throw InputError("the {} split names node {}, which has no label", split, data.user_id(node));
    }
    if (node <= previous) {
      throw InputError("the {} split lists node {} after node {}; sort it and drop repeats", split,
                       node, previous);
    }
    previous = node;
  }
}

void validate_node_arrays(const NodeView& data) {
  if (data.node_names && data.node_names->size() != data.nodes) {
    throw InputError("there are {} node names for {} nodes", data.node_names->size(), data.nodes);
  }
  validate_id_features(data);
  validate_bases_and_rowless(data);
  validate_labels(data);
  validate_split(data, "training", data.splits.train);
  validate_split(data, "validation", data.splits.val);
  validate_split(data, "test", data.splits.test);
}

void validate_one_graph(const Dataset& data) {
  naming_the_graph(data.name, [&] {
    validate_user_ids(data);
    validate_held_edges(data);
    validate_layout(data.features, data.num_nodes(), data.user_ids);
    validate_finite(data.features, data.user_ids);
    validate_node_arrays(view_of(data));
  });
}

void validate_one_graph(const GraphSource& source) {
  naming_the_graph(source.name, [&] { validate_node_arrays(view_of(source)); });
}

std::string describe_labels(const Labels& labels) {
  if (labels.values.empty()) return "no labels";
  return fmt::format("{} {}", labels.num_classes, labels.multi_label ? "labels a node" : "classes");
}

void validate_agreement(const NodeView& data, std::string_view role, const NodeView& other) {
  const std::string name =
      fmt::format("the {} graph{}{}", role, other.name.empty() ? "" : " ", other.name);
  const auto require_columns = [&](std::string_view kind, int64_t found, int64_t expected) {
    if (found == expected) return;
    throw InputError("{} has {} {} columns, but the training graph has {}; they must agree", name,
                     found, kind, expected);
  };
  require_columns("feature", other.feature_width, data.feature_width);
  require_columns("id feature", other.id_features.width, data.id_features.width);
  require_columns("edge attribute", other.attribute_width, data.attribute_width);
  if (other.labels.multi_label != data.labels.multi_label ||
      other.labels.num_classes != data.labels.num_classes ||
      other.labels.values.empty() != data.labels.values.empty()) {
    throw InputError("{} has {}, but the training graph has {}; they must agree", name,
                     describe_labels(other.labels), describe_labels(data.labels));
  }
}

template <typename Data>
void validate_with_separate_graphs(const Data& data) {
  const auto validate_separate = [&](std::string_view role, const Data& other) {
    validate_one_graph(other);
    validate_agreement(view_of(data), role, view_of(other));
  };
  validate_one_graph(data);
  if (data.val_data) validate_separate("validation", *data.val_data);
  if (data.test_data) validate_separate("test", *data.test_data);
}

}  // namespace

void validate(const Dataset& data) { validate_with_separate_graphs(data); }

void validate_nodes(const GraphSource& source) { validate_with_separate_graphs(source); }

void validate_rows(std::string_view name, std::span<const NodeId> nodes, const Features& rows) {
  naming_the_graph(name, [&] { validate_finite(rows, nodes); });
}

void validate_row_layout(std::string_view name, std::span<const NodeId> nodes,
                         const Features& rows) {
  naming_the_graph(name, [&] { validate_layout(rows, static_cast<NodeId>(nodes.size()), nodes); });
}

void validate_edges(std::string_view name, const EdgeChunk& edges) {
  naming_the_graph(name, [&] { validate_finite(edges); });
}

}  // namespace hindsight
