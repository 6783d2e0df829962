#pragma once

#include <memory>
#include <vector>

#include <ATen/ATen.h>
#include <sys/mman.h>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/graph.h>
#include <hindsight/kernels/row_form.h>
#include <hindsight/kernels/rows.h>
#include <hindsight/kernels/subgraph.h>

namespace hindsight::test {

inline Rows::Ids row_ids(std::vector<NodeId> ids) {
  return std::make_shared<const std::vector<NodeId>>(std::move(ids));
}

/// The rows of `dense`, lying `step` rows apart in a table whose other rows are NaN.
inline Rows as_table_rows(const at::Tensor& dense, NodeId step = 3) {
  const at::Tensor table = at::full({(dense.size(0) * step) + 2, dense.size(1)}, NAN);
  table.slice(0, 1, 1 + (dense.size(0) * step), step).copy_(dense.detach());
  std::vector<NodeId> ids(dense.size(0));
  for (NodeId row = 0; row < std::ssize(ids); ++row) ids[row] = 1 + (row * step);
  return Rows::in_place(table, row_ids(std::move(ids)));
}

/// The rows of `dense`, in turn from a table and from its extra, and backwards in both.
inline Rows as_rows_of_two_tables(const at::Tensor& dense) {
  const auto rows = static_cast<NodeId>(dense.size(0));
  const at::Tensor table = dense.detach().flip(0);
  const at::Tensor extra = table.clone();
  std::vector<NodeId> ids(rows);
  for (NodeId row = 0; row < rows; ++row) {
    const NodeId place = rows - 1 - row;
    ids[row] = row % 2 == 0 ? place : ~place;
    (row % 2 == 0 ? extra : table)[place].fill_(NAN);
  }
  return rows_of_two(table, extra, row_ids(std::move(ids)));
}

/// The entries of `dense` that are not zero. If all are 1, their values are left out.
inline Rows as_sparse_rows(const at::Tensor& dense) {
  const auto values = dense.accessor<float, 2>();
  Csr matrix{.num_columns = dense.size(1)};
  for (int64_t row = 0; row < values.size(0); ++row) {
    for (int32_t column = 0; column < matrix.num_columns; ++column) {
      if (values[row][column] == 0) continue;
      matrix.columns.push_back(column);
      matrix.values.push_back(values[row][column]);
    }
    matrix.offsets.push_back(std::ssize(matrix.columns));
  }
  if (dense.eq(0).logical_or(dense.eq(1)).all().item<bool>()) matrix.values.clear();
  return sparse_rows(std::move(matrix));
}

/// Normal values, of which about two in three are replaced by zero.
inline at::Tensor mostly_zeros(int64_t rows, int64_t width) {
  return at::randn({rows, width}).masked_fill_(at::rand({rows, width}).gt(0.33), 0);
}

/// Zeros that take memory only where they are touched. Undefined if the address space is refused.
inline at::Tensor untouched_floats(int64_t count) {
  const size_t bytes = count * sizeof(float);
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) return {};
  return at::from_blob(pages, {count}, [bytes](void* start) { munmap(start, bytes); }, at::kFloat);
}

/// A weighted, symmetric graph of 900 nodes, in which three are joined to nearly all others. The
/// device kernels divide such rows among threads.
inline Graph graph_with_long_rows() {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  std::vector<float> weights;
  Random random(RandomKey(5));
  for (const NodeId hub : {3, 4, 800}) {
    for (NodeId node = 10; node < 900; ++node) {
      if (random.below(10) == 0) continue;
      sources.push_back(node);
      targets.push_back(hub);
      weights.push_back(static_cast<float>(random.uniform()));
    }
  }
  return to_undirected(build_graph(900, EdgeChunk{sources, targets, weights}));
}

/// The batch of a graph's first `own` nodes.
struct FirstNodes {
  FirstNodes(const Graph& graph, NodeId own)
      : nodes(nodes_of(graph, own)), subgraph(cut(graph, nodes)) {}

  static BatchNodes nodes_of(const Graph& graph, NodeId own) {
    Clusters clusters;
    if (own > 0) clusters.offsets.push_back(own);
    if (own < graph.num_nodes()) clusters.offsets.push_back(graph.num_nodes());
    return ClusterBatches(graph, clusters, {}).nodes(ClusterBatches::Group(own > 0 ? 1 : 0, 0));
  }

  static Subgraph cut(const Graph& graph, const BatchNodes& nodes) {
    std::vector<NodeId> ids = nodes.own;
    ids.insert(ids.end(), nodes.halo.begin(), nodes.halo.end());
    std::vector<float> degrees;
    degrees.reserve(ids.size());
    for (const NodeId node : ids) degrees.push_back(static_cast<float>(graph.degree(node)));
    return {AdjacencyBuilder(std::make_shared<Graph>(graph), {}).build(nodes), degrees, ids};
  }

  BatchNodes nodes;
  Subgraph subgraph;
};

}  // namespace hindsight::test
