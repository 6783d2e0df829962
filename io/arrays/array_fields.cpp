#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/source/feature_bases.h>

namespace hindsight {
namespace {

constexpr NodeId kLargestInt32 = std::numeric_limits<int32_t>::max();

[[noreturn]] void refuse_node_id(double value, NodeId count, const std::string& where) {
  if (value != std::floor(value)) {
    throw InputError("{} holds {}, but node ids are whole numbers", where, value);
  }
  throw InputError("{} names node {}, but ids run from 0 to {}; {}", where, value, count - 1,
                   value == count ? "if yours are 1-based, subtract 1 from each"
                                  : "number the nodes by their rows, from 0");
}

// A (2, 2) array is read as (2, E), the usual layout.
Array edge_per_row(const Array& edges) {
  if (edges.rows() == 2) return edges.transposed();
  if (edges.columns() == 2 || edges.size() == 0) return edges;
  throw InputError("{} has shape {}; edges must have shape (2, E) or (E, 2)", edges.name(),
                   edges.shape_text());
}

void read_weights(const Array& weights, int64_t first_edge, std::span<float> out) {
  std::vector<double> block(out.size());
  weights.read_rows(first_edge, block);
  for (int64_t i = 0; i < std::ssize(out); ++i) {
    out[i] = static_cast<float>(block[i]);
    if (!std::isfinite(out[i])) {
      throw InputError("{} gives edge {} the weight {}; replace it with a finite float32 number",
                       weights.name(), first_edge + i, block[i]);
    }
  }
}

// Reads all the masks in the order of their bytes, since by columns an archive would be slow.
std::vector<NodeId> read_one_mask(const Array& masks, NodeId num_nodes, int64_t which) {
  const bool node_per_column = (masks.columns() == num_nodes) != masks.fortran_order();
  const Array by_rows = masks.fortran_order() ? masks.transposed() : masks;
  std::vector<NodeId> ids;
  by_rows.for_each_block([&](int64_t first_row, std::span<const double> block) {
    for (int64_t i = 0; i < std::ssize(block); ++i) {
      if (block[i] == 0) continue;
      if (block[i] != 1) {
        throw InputError("{} holds {}, but shape {} means masks of 0 and 1", masks.name(), block[i],
                         masks.shape_text());
      }
      const int64_t row = first_row + (i / by_rows.columns());
      const int64_t column = i % by_rows.columns();
      if ((node_per_column ? row : column) != which) continue;
      ids.push_back(static_cast<NodeId>(node_per_column ? column : row));
    }
  });
  return ids;
}

}  // namespace

NodeId to_node_id(double value, NodeId count, const std::string& where) {
  if (value >= 0 && value < count && static_cast<NodeId>(value) == value) [[likely]] {
    return static_cast<NodeId>(value);
  }
  refuse_node_id(value, count, where);
}

// One stray number must not allocate gigabytes of isolated nodes.
int64_t most_plausible_nodes(int64_t edges) {
  return 10'000'000 + (200 * std::min<int64_t>(edges, kLargestInt32));
}

NodeId count_nodes_in_edges(const Array& edges) {
  double largest = -1;
  edge_per_row(edges).for_each_block([&](int64_t, std::span<const double> ids) {
    for (const double id : ids) largest = std::max(largest, id);
  });
  if (largest >= static_cast<double>(most_plausible_nodes(edges.size() / 2))) {
    throw InputError("{} names node {} among only {} edges; number the nodes from 0 without gaps",
                     edges.name(), largest, edges.size() / 2);
  }
  return checked_node_count(static_cast<int64_t>(largest) + 1);
}

EdgeStream stream_edges(const Array& edges, const std::optional<Array>& weights, NodeId num_nodes) {
  return stream_edge_rows(edge_per_row(edges), weights, num_nodes);
}

EdgeStream stream_edge_rows(const Array& pairs, const std::optional<Array>& weights,
                            NodeId num_nodes) {
  if (pairs.columns() != 2 && pairs.size() > 0) {
    throw InputError("{} has {} columns; give each edge a source and a target", pairs.name(),
                     pairs.columns());
  }
  const int64_t num_edges = pairs.size() / 2;
  if (weights && (weights->rows() != num_edges || weights->columns() != 1)) {
    throw InputError("{} has shape {}, but {} has {} edges; give each edge one weight",
                     weights->name(), weights->shape_text(), pairs.name(), num_edges);
  }
  return [pairs, weights, num_nodes](const auto& take) {
    EdgePiece piece;
    pairs.for_each_block([&](int64_t first_edge, std::span<const double> ids) {
      const size_t count = ids.size() / 2;
      piece.sources.resize(count);
      piece.targets.resize(count);
      piece.weights.resize(weights ? count : 0);
      for (size_t i = 0; i < count; ++i) {
        piece.sources[i] = to_node_id(ids[2 * i], num_nodes, pairs.name());
        piece.targets[i] = to_node_id(ids[(2 * i) + 1], num_nodes, pairs.name());
      }
      if (weights) read_weights(*weights, first_edge, piece.weights);
      take(piece.chunk());
    });
  };
}

std::vector<double> choose_array_bases(const Array& x, const LoadOptions& options) {
  constexpr int64_t kMostValues = 1 << 18;
  if (x.fits_float32()) return {};
  const int64_t rows = std::clamp<int64_t>(kMostValues / x.columns(), 1, kRowsForBases);
  std::vector<double> first_rows(std::min(rows, x.rows()) * x.columns());
  x.read_rows(0, first_rows);
  return choose_bases(first_rows, x.columns(), options);
}

FeatureStream stream_features(const Array& x, std::vector<double> bases) {
  return [x, bases = std::move(bases)](const auto& take) {
    std::vector<NodeId> nodes;
    Features rows{.width = x.columns()};
    x.for_each_block([&](int64_t first_row, std::span<const double> block) {
      nodes.resize(block.size() / x.columns());
      std::iota(nodes.begin(), nodes.end(), static_cast<NodeId>(first_row));
      rows.values.resize(block.size());
      std::ranges::transform(block, rows.values.begin(),
                             [](double value) { return static_cast<float>(value); });
      for (size_t column = 0; column < bases.size(); ++column) {
        if (bases[column] == 0) continue;
        for (size_t at = column; at < block.size(); at += bases.size())
          rows.values[at] = static_cast<float>(block[at] - bases[column]);
      }
      take(nodes, rows);
    });
  };
}

int64_t count_node_sets(const Array& nodes, NodeId num_nodes) {
  if (std::min(nodes.rows(), nodes.columns()) <= 1) return 1;
  if ((nodes.rows() == num_nodes) != (nodes.columns() == num_nodes))
    return nodes.size() / num_nodes;
  throw InputError(
      "{0} has shape {1}; save a vector of ids, a mask, or K masks as (K, {2}) or ({2}, K) with K "
      "other than {2}",
      nodes.name(), nodes.shape_text(), num_nodes);
}

std::vector<NodeId> read_node_set(const Array& nodes, NodeId num_nodes, const Reporter& reporter,
                                  int64_t which) {
  if (count_node_sets(nodes, num_nodes) > 1) return read_one_mask(nodes, num_nodes, which);
  if (nodes.boolean() && nodes.size() != num_nodes) {
    throw InputError("{} is a mask of {} entries, but there are {} nodes; give it one per node",
                     nodes.name(), nodes.size(), num_nodes);
  }
  if (nodes.boolean()) return read_one_mask(nodes, num_nodes, 0);
  std::vector<NodeId> ids;
  nodes.for_each_block([&](int64_t, std::span<const double> block) {
    for (const double id : block) ids.push_back(to_node_id(id, num_nodes, nodes.name()));
  });
  if (nodes.size() != num_nodes || num_nodes <= 2 || std::ranges::max(ids) > 1) return ids;
  reporter.notice(fmt::format("{} holds a 0 or 1 per node, so it is read as a mask", nodes.name()));
  return read_one_mask(nodes, num_nodes, 0);
}

}  // namespace hindsight
