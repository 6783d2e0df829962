#include <algorithm>
#include <bit>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/source/source_checks.h>
#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/stored/import_edges.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {
namespace {

uint64_t hash_of_edge(uint64_t from, uint64_t to, uint64_t weight_bits) {
  return scramble(scramble((from << 32U) | to) + weight_bits);
}

// Writes edges that come in order, and takes their measure.
class SortedEdgeWriter {
 public:
  SortedEdgeWriter(const StoredMatrix& empty, Pairing pairing)
      : matrix_(empty),
        merge_(pairing == Pairing::kUndirected),
        width_(empty.shape.attribute_width),
        most_held_(edges_per_piece(width_)),
        result_{.isolated = static_cast<NodeId>(empty.shape.rows)} {}

  void add(const EdgeChunk& edges) {
    for (int64_t i = 0; i < std::ssize(edges.sources); ++i) {
      const NodeId source = edges.sources[i];
      const NodeId target = edges.targets[i];
      const auto attributes = attribute_row(edges.attributes, width_, i);
      const bool same_pair = !held_.sources.empty() && held_.sources.back() == source &&
                             held_.targets.back() == target;
      if (same_pair && merge_ &&
          std::ranges::equal(attributes, std::span(held_.attributes).last(width_))) {
        if (!held_.weights.empty())
          held_.weights.back() = edges.weights[i];  // The largest comes last.
        continue;
      }
      if (same_pair && !in_repeated_pair_ && source <= target) ++result_.repeated_pairs;
      in_repeated_pair_ = same_pair;
      if (source != target && std::exchange(last_reached_, target) != target) --result_.isolated;
      if (std::ssize(held_.sources) == most_held_) flush();
      held_.sources.push_back(source);
      held_.targets.push_back(target);
      if (!edges.weights.empty()) held_.weights.push_back(edges.weights[i]);
      if (width_ > 0)
        held_.attributes.insert(held_.attributes.end(), attributes.begin(), attributes.end());
    }
  }

  SortedEdges finish() {
    flush();
    result_.matrix = matrix_.finish();
    return result_;
  }

 private:
  void flush() {
    matrix_.add(held_.chunk());
    result_.balance.add(held_.chunk());
    held_.clear();
  }

  MatrixWriter matrix_;
  bool merge_;
  int64_t width_;
  int64_t most_held_;
  SortedEdges result_;
  NodeId last_reached_ = -1;
  bool in_repeated_pair_ = false;
  EdgePiece held_;
};

void check_listed_edges(const GraphSource& source, const EdgeChunk& edges) {
  const size_t count = edges.sources.size();
  if (edges.targets.size() != count || edges.weights.size() != (source.weighted ? count : 0)) {
    throw InputError("{}: got {} sources, {} targets and {} weights", source.name, count,
                     edges.targets.size(), edges.weights.size());
  }
  if (edges.attributes.size() != count * source.attribute_width) {
    throw InputError("{}: got {} attribute values for {} edges with {} each", source.name,
                     edges.attributes.size(), count, source.attribute_width);
  }
  validate_edges(source.name, edges);
  for (size_t i = 0; i < count; ++i) {
    const NodeId from = edges.sources[i];
    const NodeId to = edges.targets[i];
    if (std::min(from, to) < 0 || std::max(from, to) >= source.num_nodes) {
      throw InputError("{}: an edge joins {} to {}, but ids run from 0 to {}", source.name, from,
                       to, source.num_nodes - 1);
    }
  }
}

}  // namespace

void EdgeBalance::add(const EdgeChunk& edges) {
  for (size_t i = 0; i < edges.sources.size(); ++i) {
    const NodeId source = edges.sources[i];
    const NodeId target = edges.targets[i];
    const uint32_t weight = edges.weights.empty() ? 0 : std::bit_cast<uint32_t>(edges.weights[i]);
    imbalance_ += hash_of_edge(source, target, weight) - hash_of_edge(target, source, weight);
    loops_ += source == target ? 1 : 0;
  }
  edges_ += std::ssize(edges.sources);
  const int64_t width = attribute_width_of(edges);
  for (int64_t i = 0; width > 0 && i < std::ssize(edges.sources); ++i) {
    attribute_imbalance_ += edge_imbalance(edges.sources[i], edges.targets[i],
                                           edges.weights.empty() ? 0 : edges.weights[i],
                                           attribute_row(edges.attributes, width, i));
  }
}

Pairing pairing_of(const GraphSource& source) {
  return source.directed || !source.stored.empty() ? Pairing::kAsListed : Pairing::kUndirected;
}

MatrixShape listed_shape(const GraphSource& source) {
  return {.rows = source.num_nodes,
          .columns = source.num_nodes,
          .entries = source.listed_edges,
          .valued = source.weighted && source.listed_edges > 0,
          .attribute_width = source.attribute_width};
}

MatrixShape sorted_shape(MatrixShape listed, Pairing pairing) {
  if (pairing == Pairing::kUndirected) listed.entries *= 2;
  return listed;
}

void stream_checked_edges(const GraphSource& source, const TakeEdges& take) {
  const auto changed = [&] {
    return InputError("{}: the edges changed while they were being read: there were {}",
                      source.name, source.listed_edges);
  };
  EdgeId count = 0;
  if (source.edges) {
    source.edges([&](const EdgeChunk& edges) {
      check_listed_edges(source, edges);
      count += std::ssize(edges.sources);
      if (count > source.listed_edges) throw changed();
      take(edges);
    });
  }
  if (count != source.listed_edges) throw changed();
}

SortedEdges write_sorted_edges(const EdgeStream& edges, const MatrixShape& listed, Pairing pairing,
                               ImportStep step) {
  const auto sorter =
      EdgeSorter::make(sorted_shape(listed, pairing), step.memory, step.disk, step.pulse());
  edges([&](const EdgeChunk& chunk) {
    sorter->add(chunk);
    if (pairing == Pairing::kUndirected) {
      sorter->add({.sources = chunk.targets,
                   .targets = chunk.sources,
                   .weights = chunk.weights,
                   .attributes = chunk.attributes});
    }
    step.progress.advance(std::ssize(chunk.sources));
  });
  SortedEdgeWriter writer(
      {.shape = listed,
       .offsets = step.make_array(kEdgeOffsetsFile),
       .columns = step.make_array(kEdgeSourcesFile),
       .values = listed.valued ? step.make_array(kEdgeWeightsFile) : StoredArray(),
       .attributes =
           listed.attribute_width > 0 ? step.make_array(kEdgeAttributesFile) : StoredArray()},
      pairing);
  sorter->drain([&](const EdgeChunk& chunk) {
    writer.add(chunk);
    step.progress.advance(std::ssize(chunk.sources) / (pairing == Pairing::kUndirected ? 2 : 1));
  });
  SortedEdges sorted = writer.finish();
  step.progress.finish();
  return sorted;
}

}  // namespace hindsight
