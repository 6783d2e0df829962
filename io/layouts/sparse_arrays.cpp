#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/layouts/sparse_arrays.h>
#include <hindsight/io/source/pieces.h>

namespace hindsight::layouts {
namespace {

using Offsets = std::shared_ptr<const std::vector<EdgeId>>;

Array require_vector(ArraySet& arrays, const std::string& stem, int64_t length = -1) {
  Array vector = arrays.require(stem);
  if (vector.columns() == 1 && (length < 0 || vector.rows() == length)) return vector;
  throw InputError("{} has shape {}, but the rest of its matrix needs ({},); save it again",
                   vector.name(), vector.shape_text(), length < 0 ? vector.size() : length);
}

std::vector<double> read_entries(const Array& vector, EdgeId first, int64_t count) {
  std::vector<double> values(count);
  vector.read_rows(first, values);
  return values;
}

std::vector<NodeId> read_node_ids(const Array& ids, EdgeId first, int64_t count, NodeId num_nodes) {
  std::vector<NodeId> nodes(count);
  std::ranges::transform(read_entries(ids, first, count), nodes.begin(),
                         [&](double id) { return to_node_id(id, num_nodes, ids.name()); });
  return nodes;
}

// Returns the number of columns.
int64_t read_shape(ArraySet& arrays, const std::string& prefix, NodeId rows, bool square) {
  const Array array = require_vector(arrays, prefix + "shape", 2);
  const std::vector<double> shape = array.read_all();
  const double least = square ? rows : 1;
  const double most = square ? rows : static_cast<double>(kMostSparseColumns);
  if (shape[0] == rows && shape[1] >= least && shape[1] <= most &&
      shape[1] == std::floor(shape[1])) {
    return static_cast<int64_t>(shape[1]);
  }
  throw InputError("{} is ({}, {}), but {} nodes need as many rows, and {} columns", array.name(),
                   shape[0], shape[1], rows,
                   square ? "as many" : fmt::format("from 1 to {}", kMostSparseColumns));
}

Offsets read_offsets(ArraySet& arrays, const std::string& prefix, NodeId rows, int64_t entries) {
  const Array indptr = require_vector(arrays, prefix + "indptr", int64_t{rows} + 1);
  std::vector<EdgeId> offsets;
  offsets.reserve(indptr.size());
  indptr.for_each_block([&](int64_t, std::span<const double> block) {
    for (const double offset : block) {
      const bool last = std::ssize(offsets) == rows;
      const auto least = static_cast<double>(offsets.empty() ? 0 : offsets.back());
      const auto most = static_cast<double>(offsets.empty() ? 0 : entries);
      if (offset < (last ? most : least) || offset > most || offset != std::floor(offset)) {
        throw InputError("{} has {} for row {}, but must rise from 0 to {}; save the matrix again",
                         indptr.name(), offset, offsets.size(), entries);
      }
      offsets.push_back(static_cast<EdgeId>(offset));
    }
  });
  return std::make_shared<const std::vector<EdgeId>>(std::move(offsets));
}

// scipy.sparse.save_npz names the format in an array of three letters, of one or four bytes each.
bool is_compressed_by_column(const ArraySet& arrays, const std::string& prefix) {
  constexpr int64_t kLongestName = 12;
  if (!arrays.has(prefix + "format")) return false;
  const Seekable file = arrays.bytes(prefix + "format");
  const int64_t length = std::min(file.size, kLongestName);
  std::string format = file.read_text(file.size - length, length);
  std::erase(format, '\0');
  if (format.ends_with("csr") || format.ends_with("csc")) return format.ends_with("csc");
  throw InputError("{} is not csr, csc or coo; save the matrix after .tocsr()", file.name);
}

void set_coordinate_edges(GraphSource& graph, const Array& rows, const Array& columns) {
  graph.listed_edges = rows.size();
  graph.edges = [rows, columns, nodes = graph.num_nodes](const TakeEdges& take) {
    for (EdgeId first = 0; first < rows.size(); first += kPieceValues) {
      const int64_t count = std::min(kPieceValues, rows.size() - first);
      take({.sources = read_node_ids(rows, first, count, nodes),
            .targets = read_node_ids(columns, first, count, nodes)});
    }
  };
}

struct CsrRows {
  CsrRows(ArraySet& arrays, const std::string& prefix, NodeId rows, int64_t row_width)
      : columns(require_vector(arrays, prefix + "indices")),
        offsets(read_offsets(arrays, prefix, rows, columns.size())),
        values(require_vector(arrays, prefix + "data", columns.size())),
        width(row_width) {}

  Array columns;
  Offsets offsets;
  Array values;
  int64_t width;

  // Returns how many entries were set to 1.
  int64_t stream_binary(const TakeFeatures& take) const {
    int64_t changed = 0;
    for (NodeRange nodes; nodes.end + 1 < std::ssize(*offsets);) {
      nodes = next_sparse_piece(*offsets, nodes.end);
      Features rows = read(nodes);
      for (float& value : rows.values) {
        if (value <= 0 || value == 1 || !std::isfinite(value)) continue;
        value = 1;
        ++changed;
      }
      take(ids_in(nodes), rows);
    }
    return changed;
  }

  // Each row is sorted and has its repeated columns summed, as in SciPy.
  Features read(NodeRange nodes) const {
    const EdgeId first = (*offsets)[nodes.begin];
    const int64_t count = (*offsets)[nodes.end] - first;
    const std::vector<double> listed_columns = read_entries(columns, first, count);
    const std::vector<double> listed_values = read_entries(values, first, count);
    Features rows{.width = width, .offsets = {0}};
    std::vector<std::pair<int32_t, double>> row;
    for (NodeId node = nodes.begin; node < nodes.end; ++node) {
      row.clear();
      for (EdgeId at = (*offsets)[node] - first; at < (*offsets)[node + 1] - first; ++at) {
        row.emplace_back(to_column(listed_columns[at], node), listed_values[at]);
      }
      const auto column_of = [](const auto& entry) { return entry.first; };
      if (!std::ranges::is_sorted(row, {}, column_of)) std::ranges::stable_sort(row, {}, column_of);
      for (auto entry = row.begin(); entry != row.end();) {
        const int32_t column = rows.columns.emplace_back(entry->first);
        double sum = 0;
        for (; entry != row.end() && entry->first == column; ++entry) sum += entry->second;
        rows.values.push_back(static_cast<float>(sum));
      }
      rows.offsets.push_back(std::ssize(rows.values));
    }
    return rows;
  }

  int32_t to_column(double column, NodeId node) const {
    if (column >= 0 && column < static_cast<double>(width) && column == std::floor(column)) {
      return static_cast<int32_t>(column);
    }
    throw InputError("{} gives node {} the column {}, but columns run from 0 to {}", columns.name(),
                     node, column, width - 1);
  }
};

}  // namespace

NodeId count_csr_rows(ArraySet& arrays, const std::string& prefix) {
  const int64_t offsets = require_vector(arrays, prefix + "indptr").size();
  return checked_node_count(std::max<int64_t>(offsets - 1, 0));
}

Features read_csr(ArraySet arrays, int64_t width) {
  const NodeId rows = count_csr_rows(arrays, "");
  return CsrRows(arrays, "", rows, width).read({0, rows});
}

void set_sparse_edges(GraphSource& graph, ArraySet& arrays, const std::string& prefix) {
  read_shape(arrays, prefix, graph.num_nodes, true);
  if (arrays.has(prefix + "row")) {
    const Array rows = require_vector(arrays, prefix + "row");
    set_coordinate_edges(graph, rows, require_vector(arrays, prefix + "col", rows.size()));
    return;
  }
  const bool by_column = is_compressed_by_column(arrays, prefix);
  const Array indices = require_vector(arrays, prefix + "indices");
  const Offsets offsets = read_offsets(arrays, prefix, graph.num_nodes, indices.size());
  graph.held_bytes += std::ssize(std::as_bytes(std::span(*offsets)));
  graph.listed_edges = indices.size();
  graph.edges = [offsets, indices, by_column, nodes = graph.num_nodes](const TakeEdges& take) {
    for_each_entry_piece(*offsets, 0, [&](EdgeId first, std::span<const NodeId> outer) {
      const std::vector<NodeId> inner = read_node_ids(indices, first, std::ssize(outer), nodes);
      take(by_column ? EdgeChunk{.sources = inner, .targets = outer}
                     : EdgeChunk{.sources = outer, .targets = inner});
    });
  };
}

int64_t set_binary_features(GraphSource& graph, ArraySet& arrays, const std::string& prefix,
                            const Reporter& reporter) {
  const CsrRows matrix(arrays, prefix, graph.num_nodes,
                       read_shape(arrays, prefix, graph.num_nodes, false));
  graph.held_bytes += std::ssize(std::as_bytes(std::span(*matrix.offsets)));
  Progress progress(reporter, "looking at the features", graph.num_nodes);
  int64_t entries = 0;
  const int64_t changed =
      matrix.stream_binary([&](std::span<const NodeId> nodes, const Features& rows) {
        entries += std::ssize(rows.values);
        progress.advance(std::ssize(nodes));
      });
  progress.finish();
  graph.features = [matrix](const TakeFeatures& take) { matrix.stream_binary(take); };
  graph.feature_width = matrix.width;
  graph.feature_entries = entries;
  return changed;
}

void drop_loops(GraphSource& graph, const Reporter& reporter) {
  Progress progress(reporter, "counting loops", graph.listed_edges);
  EdgeId loops = 0;
  graph.edges([&](const EdgeChunk& edges) {
    for (size_t i = 0; i < edges.sources.size(); ++i) {
      loops += edges.sources[i] == edges.targets[i] ? 1 : 0;
    }
    progress.advance(std::ssize(edges.sources));
  });
  progress.finish();
  if (loops == 0) return;
  reporter.notice(
      fmt::format("{}: dropped loops, as PyTorch Geometric does: {}", graph.name, loops));
  graph.listed_edges -= loops;
  graph.edges = [listed = std::move(graph.edges)](const TakeEdges& take) {
    listed([&](const EdgeChunk& edges) {
      EdgePiece kept;
      for (size_t i = 0; i < edges.sources.size(); ++i) {
        if (edges.sources[i] == edges.targets[i]) continue;
        kept.sources.push_back(edges.sources[i]);
        kept.targets.push_back(edges.targets[i]);
      }
      take(kept.chunk());
    });
  };
}

}  // namespace hindsight::layouts
