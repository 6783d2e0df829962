#include <cmath>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/arrays/attributes.h>

namespace hindsight {
namespace {

constexpr double kLargestWholeFloat = 1 << 24;

// Fills the attributes of `edges`, the first of which is number `first`.
void read_attribute_rows(const Array& array, EdgeId first, const EdgeChunk& edges,
                         std::vector<float>& out) {
  std::vector<double> block(edges.sources.size() * array.columns());
  array.read_rows(first, block);
  out.resize(block.size());
  const bool integral = array.integral();
  for (int64_t i = 0; i < std::ssize(block); ++i) {
    out[i] = static_cast<float>(block[i]);
    if (integral ? std::abs(block[i]) <= kLargestWholeFloat : std::isfinite(out[i])) continue;
    const int64_t edge = i / array.columns();
    throw InputError("{} gives edge {}, from node {} to node {}, the value {} in column {}; {}",
                     array.name(), first + edge, edges.sources[edge], edges.targets[edge], block[i],
                     i % array.columns(),
                     integral ? "float32 holds integers only up to 16777216, so renumber them, or "
                                "save them as floats to have them rounded"
                              : "replace it with a finite float32 number");
  }
}

}  // namespace

void for_each_attribute_piece(const EdgeChunk& edges, int64_t attribute_width,
                              const std::function<void(int64_t start, EdgeChunk piece)>& visit) {
  const int64_t most = edges_per_piece(attribute_width);
  for (int64_t start = 0; start < std::ssize(edges.sources); start += most) {
    const int64_t count = std::min(most, std::ssize(edges.sources) - start);
    visit(start,
          {.sources = edges.sources.subspan(start, count),
           .targets = edges.targets.subspan(start, count),
           .weights = edges.weights.empty() ? edges.weights : edges.weights.subspan(start, count)});
  }
}

void require_row_per_edge(const Array& attributes, EdgeId edges) {
  if (attributes.rows() != edges) {
    throw InputError("{} has shape {}, but there are {} edges; give it a row per edge",
                     attributes.name(), attributes.shape_text(), edges);
  }
  if (attributes.columns() < 1 || attributes.columns() > kMostAttributeColumns) {
    throw InputError("{} has shape {}; give it from 1 to {} columns, or remove it",
                     attributes.name(), attributes.shape_text(), kMostAttributeColumns);
  }
}

EdgeStream with_attributes(EdgeStream edges, const Array& attributes) {
  return [edges = std::move(edges), attributes](const TakeEdges& take) {
    std::vector<float> rows;
    EdgeId done = 0;
    edges([&](const EdgeChunk& chunk) {
      for_each_attribute_piece(chunk, attributes.columns(), [&](int64_t start, EdgeChunk piece) {
        read_attribute_rows(attributes, done + start, piece, rows);
        piece.attributes = rows;
        take(piece);
      });
      done += std::ssize(chunk.sources);
    });
  };
}

void set_edge_attributes(GraphSource& graph, const Array& attributes) {
  require_row_per_edge(attributes, graph.listed_edges);
  graph.edges = with_attributes(std::move(graph.edges), attributes);
  graph.attribute_width = attributes.columns();
  graph.held_bytes += attributes.held_bytes();
}

IdFeatures read_id_features(const Array& ids, const Reporter& reporter) {
  if (!ids.integral()) {
    throw InputError("{} does not hold integers; save it as int64, with -1 for a missing id",
                     ids.name());
  }
  IdFeatures all{.width = ids.columns(), .values = std::vector<int64_t>(ids.size())};
  const auto count = static_cast<NodeId>(ids.rows());
  Progress progress(reporter, "reading id features", count);
  for (NodeRange nodes; nodes.end < count;) {
    nodes = next_dense_piece(count, all.width, nodes.end);
    const auto piece =
        std::span(all.values).subspan(nodes.begin * all.width, nodes.size() * all.width);
    ids.read_integer_rows(nodes.begin, piece);
    for (int64_t& id : piece) id = std::max(id, IdFeatures::kMissing);
    progress.advance(nodes.size());
  }
  progress.finish();
  return all;
}

}  // namespace hindsight
