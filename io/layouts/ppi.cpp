#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/layouts/file_tree.h>
#include <hindsight/io/layouts/sparse_arrays.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/text/json_scalars.h>

namespace hindsight::layouts {
namespace {

std::optional<FileTree> find_ppi(const std::filesystem::path& path) {
  return FileTree::holding(path, {"train_graph.json"});
}

// NetworkX's node-link form, whose list is named `edges` in its newer versions.
void stream_links(ByteStream& stream, NodeId num_nodes, const Reporter& reporter,
                  const TakeEdges& take) {
  EdgePiece piece;
  int64_t link = -1;
  size_t links_in_piece = 0;
  const auto end_link = [&] {
    if (piece.sources.size() == links_in_piece && piece.targets.size() == links_in_piece) return;
    throw InputError("{}: link {} needs one source and one target", stream.name(), link);
  };
  text::for_each_json_scalar(stream, reporter, [&](text::JsonPath path, double value, auto) {
    if (path.size() < 2 || (path[0].key != "links" && path[0].key != "edges")) return;
    if (path[1].index != link) {
      end_link();
      if (links_in_piece == kPieceValues) {
        take(piece.chunk());
        piece.clear();
      }
      link = path[1].index;
      links_in_piece = piece.sources.size() + 1;
    }
    if (path.size() != 3 || (path[2].key != "source" && path[2].key != "target")) return;
    (path[2].key == "source" ? piece.sources : piece.targets)
        .push_back(to_node_id(value, num_nodes, stream.name()));
  });
  if (link < 0) throw InputError("{} lists no edges under 'links'", stream.name());
  end_link();
  take(piece.chunk());
}

// The small graphs of a part are joined in its files already, so their ids are not needed.
Source read_ppi_part(const FileTree& tree, const std::string& part, const LoadOptions& options) {
  const std::string links = part + "_graph.json";
  Source source = tree.start_source("ppi " + part, {links, part + "_feats.npy"});
  GraphSource& graph = source.graph;
  if (part != "train") graph.name += "/" + part;
  const Array x = tree.npy(part + "_feats.npy", options.reporter);
  graph.num_nodes = count_rows(x);
  set_features(graph, x, options);
  stream_links(*tree.stream(links), graph.num_nodes, options.reporter,
               [&](const EdgeChunk& edges) { graph.listed_edges += std::ssize(edges.sources); });
  graph.edges = [tree, links, nodes = graph.num_nodes](const TakeEdges& take) {
    stream_links(*tree.stream(links), nodes, {}, take);
  };
  drop_loops(graph, options.reporter);
  if (options.read_labels) {
    set_labels(graph, tree.npy(part + "_labels.npy", options.reporter), options);
  }
  return source;
}

Source read_ppi(const std::filesystem::path& path, const LoadOptions& options) {
  const FileTree tree = found_tree(find_ppi(path), path);
  chosen_split(tree.name(), 1, options);
  Source source = read_ppi_part(tree, "train", options);
  source.read_val_data = [tree, options] { return read_ppi_part(tree, "valid", options); };
  source.read_test_data = [tree, options] { return read_ppi_part(tree, "test", options); };
  return source;
}

}  // namespace
}  // namespace hindsight::layouts

hindsight::Format hindsight::ppi_format() {
  return {.description = "a PPI folder with train_graph.json",
          .recognizes = [](const auto& path) { return layouts::find_ppi(path).has_value(); },
          .read = layouts::read_ppi};
}
