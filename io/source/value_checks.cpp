#include <algorithm>
#include <cmath>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/io/source/value_checks.h>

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

void validate_weights(const Dataset& data) {
  const Graph& graph = data.graph;
  const int64_t edge = first_not_finite(graph.weights());
  if (edge == std::ssize(graph.weights())) return;
  throw InputError("the edge from node {} to node {} has weight {}; weights must be finite",
                   data.user_id(graph.sources()[edge]),
                   data.user_id(row_holding(graph.offsets(), edge)), graph.weights()[edge]);
}

[[noreturn]] void refuse_attribute(NodeId from, NodeId to, float value, int64_t column) {
  throw InputError(
      "the edge from node {} to node {} has {} in attribute column {}; attributes must be finite",
      from, to, value, column);
}

void validate_held_attributes(const Dataset& data) {
  const auto& [width, values] = data.graph.attributes();
  const int64_t at = first_not_finite(values);
  if (at == std::ssize(values)) return;
  refuse_attribute(data.user_id(data.graph.sources()[at / width]),
                   data.user_id(row_holding(data.graph.offsets(), at / width)), values[at],
                   at % width);
}

void validate_sparse_layout(const Dataset& data) {
  const Features& x = data.features;
  if (std::ssize(x.offsets) - 1 != data.num_nodes()) {
    throw InputError("there are {} feature rows for {} nodes", x.offsets.size() - 1,
                     data.num_nodes());
  }
  if (x.offsets.front() != 0 || x.offsets.back() != std::ssize(x.values) ||
      x.columns.size() != x.values.size() || !std::ranges::is_sorted(x.offsets)) {
    throw InputError("sparse features need a column per value, and offsets that rise from 0 to {}",
                     x.values.size());
  }
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    int32_t previous = -1;
    for (EdgeId entry = x.offsets[node]; entry < x.offsets[node + 1]; ++entry) {
      if (x.columns[entry] <= previous || x.columns[entry] >= x.width) {
        throw InputError("node {} has feature column {}; columns must rise, from 0 to at most {}",
                         data.user_id(node), x.columns[entry], x.width - 1);
      }
      previous = x.columns[entry];
    }
  }
}

}  // namespace

// Divides, because an absurd width would overflow the product.
bool fills_table(int64_t count, NodeId rows, int64_t width) {
  return rows == 0 ? count == 0 : count % rows == 0 && count / rows == width;
}

void validate_finite(const Features& x, std::span<const NodeId> user_ids) {
  const int64_t entry = first_not_finite(x.values);
  if (entry == std::ssize(x.values)) return;
  const auto row = x.sparse() ? row_holding(x.offsets, entry) : entry / x.width;
  throw InputError("node {} has {} in feature column {}; replace it with a finite float32 number",
                   user_ids.empty() ? row : user_ids[row], x.values[entry],
                   x.sparse() ? x.columns[entry] : entry % x.width);
}

void validate_features(const Dataset& data) {
  const Features& x = data.features;
  if (x.sparse()) {
    validate_sparse_layout(data);
  } else if (!fills_table(std::ssize(x.values), data.num_nodes(), x.width)) {
    throw InputError("there are {} feature values for {} nodes of width {}", x.values.size(),
                     data.num_nodes(), x.width);
  }
  validate_finite(x, data.user_ids);
}

void validate_finite(const EdgeChunk& edges) {
  const int64_t at = first_not_finite(edges.attributes);
  if (at == std::ssize(edges.attributes)) return;
  const int64_t width = attribute_width_of(edges);
  refuse_attribute(edges.sources[at / width], edges.targets[at / width], edges.attributes[at],
                   at % width);
}

void validate_edge_values(const Dataset& data) {
  validate_weights(data);
  validate_held_attributes(data);
}

}  // namespace hindsight
