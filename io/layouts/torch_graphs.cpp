#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/arrays/array_labels.h>
#include <hindsight/io/arrays/attributes.h>
#include <hindsight/io/layouts/file_tree.h>
#include <hindsight/io/layouts/torch_file.h>
#include <hindsight/io/source/pieces.h>

namespace hindsight::layouts {
namespace {

constexpr const char* kClusterFile = "CLUSTER_v2.pt";
constexpr const char* kPatternFile = "PATTERN_v2.pt";

// Small graphs as one, in which the nodes of each follow those of the one before.
struct JoinedGraphs {
  ZipArchive archive;
  std::string role;
  std::vector<TorchGraph> graphs;

  Array open(size_t graph, TorchTensor TorchGraph::* tensor, std::string_view key) const {
    return open_tensor(archive, graphs[graph].*tensor,
                       fmt::format("{}: {} of {} graph {}", archive.name(), key, role, graph));
  }

  NodeId nodes_of(size_t graph) const { return checked_node_count(graphs[graph].x.shape[0]); }

  EdgeId edges_of(size_t graph) const {
    const auto [rows, columns] = graphs[graph].edge_index.shape;
    return rows * columns / 2;
  }

  // The width of the edge attributes. Graphs without edges are ignored, unless no graph has any.
  int64_t attribute_width() const {
    const auto width_of = [&](size_t graph) {
      return graphs[graph].edge_attr.storage ? graphs[graph].edge_attr.shape[1] : 0;
    };
    std::optional<size_t> first;
    for (size_t graph = 0; graph < graphs.size(); ++graph) {
      if (edges_of(graph) == 0) continue;
      if (!first) first = graph;
      if (width_of(graph) == width_of(*first)) continue;
      throw InputError(
          "{}: {} graph {} has {} columns of edge_attr, but graph {} has {}; they must agree",
          archive.name(), role, graph, width_of(graph), *first, width_of(*first));
    }
    const int64_t width = width_of(first.value_or(0));
    require_range<int64_t>(archive.name() + ": the columns of edge_attr", width, 0,
                           kMostAttributeColumns);
    return width;
  }

  void stream_all_edges(const TakeEdges& take) const {
    NodeId first = 0;
    for (size_t graph = 0; graph < graphs.size(); first += nodes_of(graph++)) {
      const std::vector<NodeId> ids = ids_in({first, first + nodes_of(graph)});
      EdgeStream edges =
          stream_edges(open(graph, &TorchGraph::edge_index, "edge_index"), {}, nodes_of(graph));
      if (graphs[graph].edge_attr.storage && edges_of(graph) > 0) {
        const Array attributes = open(graph, &TorchGraph::edge_attr, "edge_attr");
        require_row_per_edge(attributes, edges_of(graph));
        edges = with_attributes(std::move(edges), attributes);
      }
      edges(renumbering(ids, take));
    }
  }

  void stream_all_features(const std::vector<double>& bases, const TakeFeatures& take) const {
    NodeId first = 0;
    for (size_t graph = 0; graph < graphs.size(); first += nodes_of(graph++)) {
      stream_features(open(graph, &TorchGraph::x, "x"),
                      bases)([&](std::span<const NodeId> nodes, const Features& rows) {
        take(ids_in({first + nodes.front(), first + nodes.back() + 1}), rows);
      });
    }
  }

  void require_like_the_first(size_t graph, TorchTensor TorchGraph::* tensor,
                              std::string_view key) const {
    const auto [rows, columns] = (graphs[graph].*tensor).shape;
    const int64_t expected = (graphs.front().*tensor).shape[1];
    if (rows == nodes_of(graph) && rows > 0 && columns == expected && columns > 0) return;
    throw InputError(
        "{}: {} of {} graph {} has shape ({}, {}); it needs a row for each of its {} nodes, and "
        "the "
        "first graph's {} columns, and neither may be 0",
        archive.name(), key, role, graph, rows, columns, nodes_of(graph), expected);
  }

  Labels read_all_labels(NodeId nodes, const LoadOptions& options) const {
    for (size_t graph = 0; graph < graphs.size(); ++graph) {
      require_like_the_first(graph, &TorchGraph::y, "y");
    }
    const int64_t columns = graphs.front().y.shape[1];
    ArrayLabels all(fmt::format("{}: y of the joined {} graphs", archive.name(), role), columns);
    Progress progress(options.reporter, "reading labels", nodes);
    for (size_t graph = 0; graph < graphs.size(); ++graph) {
      all.add(open(graph, &TorchGraph::y, "y"), {});
      progress.advance(nodes_of(graph));
    }
    progress.finish();
    return all.finish(options);
  }
};

Source joined_source(Source source, const std::shared_ptr<const JoinedGraphs>& joined,
                     const LoadOptions& options) {
  GraphSource& graph = source.graph;
  graph.origin += "\n" + joined->role;
  int64_t nodes = 0;
  for (size_t i = 0; i < joined->graphs.size(); ++i) {
    joined->require_like_the_first(i, &TorchGraph::x, "x");
    nodes += joined->nodes_of(i);
    graph.listed_edges += joined->edges_of(i);
  }
  graph.num_nodes = checked_node_count(nodes);
  graph.edges = [joined](const TakeEdges& take) { joined->stream_all_edges(take); };
  if (!joined->graphs.empty())
    graph.feature_bases = choose_array_bases(joined->open(0, &TorchGraph::x, "x"), options);
  graph.features = [joined, bases = graph.feature_bases](const TakeFeatures& take) {
    joined->stream_all_features(bases, take);
  };
  graph.held_bytes = std::ssize(std::as_bytes(std::span(joined->graphs))) +
                     (std::ssize(joined->archive.members()) * ZipArchive::kBytesPerMember);
  if (joined->graphs.empty()) return source;
  graph.attribute_width = joined->attribute_width();
  graph.feature_width = joined->graphs.front().x.shape[1];
  if (options.read_labels) graph.labels = joined->read_all_labels(graph.num_nodes, options);
  return source;
}

bool is_torch_file(const std::filesystem::path& path) {
  return is_zip_file(path) && is_torch_archive(ZipArchive(path));
}

bool is_old_torch_file(const std::filesystem::path& path) {
  constexpr std::string_view kMagic = "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46";
  return std::filesystem::is_regular_file(path) &&
         open_plain_file(path)->peek(kMagic.size()) == kMagic;
}

std::optional<FileTree> find_torch_graphs(const std::filesystem::path& path) {
  return FileTree::holding(path, {kClusterFile, kPatternFile});
}

// The archive, and a source with only its name, origin and stamps.
std::pair<ZipArchive, Source> open_torch_file(const std::filesystem::path& path,
                                              const Reporter& reporter) {
  if (is_old_torch_file(path)) {
    throw InputError("{} is in the format of PyTorch before 1.6; load it and save it again",
                     path.string());
  }
  if (is_torch_file(path)) {
    Source source{.graph = {.name = path.string(), .origin = canonical(path).string()}};
    source.files.add(path);
    return {ZipArchive(path), source};
  }
  const FileTree tree = found_tree(find_torch_graphs(path), path);
  if (tree.has(kClusterFile) && tree.has(kPatternFile)) {
    throw InputError("{} holds both {} and {}; name one of them", tree.name(), kClusterFile,
                     kPatternFile);
  }
  const std::string file = tree.has(kClusterFile) ? kClusterFile : kPatternFile;
  const Source source = tree.start_source(file, {file});
  return {ZipArchive(tree.seekable(file, reporter)), source};
}

Source read_torch(const std::filesystem::path& path, const LoadOptions& options) {
  chosen_split(path.string(), 1, options);
  const std::pair opened = open_torch_file(path, options.reporter);
  auto sets = read_torch_graphs(opened.first, options);
  const auto reader_of = [&](size_t set, const std::string& role) -> std::function<Source()> {
    if (set > 0 && sets[set].empty()) return nullptr;
    Source start = opened.second;
    if (set > 0) start.graph.name += "/" + role;
    const auto joined = std::make_shared<const JoinedGraphs>(
        JoinedGraphs{.archive = opened.first, .role = role, .graphs = std::move(sets[set])});
    return [start, joined, options] { return joined_source(start, joined, options); };
  };
  Source source = reader_of(0, "train")();
  source.read_val_data = reader_of(1, "val");
  source.read_test_data = reader_of(2, "test");
  return source;
}

bool has_torch_graphs(const std::filesystem::path& path) {
  return is_old_torch_file(path) || find_torch_graphs(path) || is_torch_file(path);
}

}  // namespace
}  // namespace hindsight::layouts

hindsight::Format hindsight::torch_graphs_format() {
  return {.description = "a .pt file such as CLUSTER_v2.pt",
          .recognizes = layouts::has_torch_graphs,
          .read = layouts::read_torch};
}
