#include <initializer_list>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <fmt/ranges.h>

#include <hindsight/core/error.h>
#include <hindsight/io/array_fields.h>
#include <hindsight/io/formats.h>
#include <hindsight/io/npy.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

// The .npy files of a folder. It remembers which were never asked for.
class NpyFiles {
 public:
  explicit NpyFiles(fs::path folder) : folder_(std::move(folder)) {
    for (const fs::path& file : fs::directory_iterator(folder_)) {
      const std::string name = file.filename().string();
      if (name.ends_with(".npy") && !name.starts_with('.')) unused_.insert(name);
    }
  }

  // Opens the first of `stems` that is there.
  std::optional<Array> take(std::initializer_list<std::string> stems) {
    for (const std::string& stem : stems) {
      if (unused_.erase(stem + ".npy") == 0) continue;
      return open_npy(folder_ / (stem + ".npy"));
    }
    return std::nullopt;
  }
  // For what is streamed later, and what a prepared copy depends on.
  std::optional<Array> take_and_stamp(const std::string& stem) {
    if (unused_.contains(stem + ".npy")) stamps_.add(folder_ / (stem + ".npy"));
    return take({stem});
  }

  const std::set<std::string>& unused() const { return unused_; }
  const FileStamps& stamps() const { return stamps_; }

 private:
  fs::path folder_;
  std::set<std::string> unused_;
  FileStamps stamps_;
};

NodeId count_rows(const Array& table) {
  if (table.size() == 0) {
    throw InputError("{} is empty, with shape {}; give it a row per node or remove it",
                     table.name(), table.shape_text());
  }
  return checked_node_count(table.rows());
}

// The edges come last, since they say nothing of isolated nodes at the end.
NodeId count_nodes(const std::optional<Array>& x, const std::optional<Array>& y,
                   const Array& edges) {
  if (x && y && count_rows(*x) != count_rows(*y)) {
    throw InputError("{} has shape {}, but {} has shape {}; both need a row per node", x->name(),
                     x->shape_text(), y->name(), y->shape_text());
  }
  if (x) return count_rows(*x);
  return y ? count_rows(*y) : count_nodes_in_edges(edges);
}

Source read_npy_graph(const fs::path& folder, const LoadOptions& options) {
  const Reporter& reporter = options.reporter;
  NpyFiles files(folder);
  const std::optional<Array> edges = files.take_and_stamp("edge_index");
  if (!edges) {
    throw InputError("{} has no edge_index.npy; save the edges there, with shape (2, E)",
                     folder.string());
  }
  const std::optional<Array> x = files.take_and_stamp("x");
  const std::optional<Array> y = options.read_labels ? files.take({"y"}) : std::nullopt;
  const NodeId num_nodes = count_nodes(x, y, *edges);
  const auto read_split = [&](std::initializer_list<std::string> stems) {
    const std::optional<Array> nodes = options.read_labels ? files.take(stems) : std::nullopt;
    return nodes ? read_node_set(*nodes, num_nodes, reporter) : std::vector<NodeId>();
  };

  GraphSource data{.name = folder.string(),
                   .num_nodes = num_nodes,
                   .origin = fs::canonical(folder).string(),
                   .stamp = fmt::format("{} nodes", num_nodes)};
  data.splits = {.train = read_split({"train_idx", "train_mask"}),
                 .val = read_split({"val_idx", "valid_idx", "val_mask"}),
                 .test = read_split({"test_idx", "test_mask"})};
  if (y) data.labels = read_labels(*y, reporter);
  const std::optional<Array> weights = files.take_and_stamp("edge_weight");
  data.edges = stream_edges(*edges, weights, num_nodes);
  data.listed_edges = edges->size() / 2;
  data.weighted = weights && data.listed_edges > 0;
  if (x) {
    data.features = stream_features(*x);
    data.feature_width = x->columns();
  }
  if (options.read_labels && !files.unused().empty()) {
    reporter.notice(fmt::format("{}: not used: {}", data.name, fmt::join(files.unused(), ", ")));
  }
  return {.graph = std::move(data), .files = files.stamps()};
}

bool is_npy_folder(const fs::path& path) {
  return fs::exists(path / "edge_index.npy") || fs::exists(path / "x.npy") ||
         fs::exists(path / "y.npy");
}

Source read_npy_folder(const fs::path& folder, const LoadOptions& options) {
  const auto reader_of = [&](const fs::path& subfolder) -> std::function<Source()> {
    if (!is_npy_folder(subfolder)) return nullptr;
    return [subfolder, options] { return read_npy_graph(subfolder, options); };
  };
  Source source = read_npy_graph(folder, options);
  source.read_val_data = reader_of(folder / "val");
  source.read_test_data = reader_of(folder / "test");
  return source;
}

}  // namespace

Format npy_folder_format() {
  return {.description = "a folder with edge_index.npy, x.npy and y.npy",
          .recognizes = is_npy_folder,
          .read = read_npy_folder};
}

}  // namespace hindsight
