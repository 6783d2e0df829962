#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/labels/splits.h>
#include <hindsight/io/load.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/io/source/source.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

Source read_npy_graph(const fs::path& folder, const LoadOptions& options) {
  const ArraySet arrays(folder);
  Source source;
  for (const std::string stem :
       {"edge_index", "edges", "x", "node_features", "edge_weight", "edge_attr"}) {
    if (arrays.has(stem)) source.files.add(folder / (stem + ".npy"));
  }
  source.graph = read_array_graph(arrays, options);
  source.graph.origin = fs::canonical(folder).string();
  return source;
}

bool is_npy_folder(const fs::path& path) {
  return fs::exists(path / "edge_index.npy") || fs::exists(path / "x.npy") ||
         fs::exists(path / "y.npy");
}

Source read_npy_folder(const fs::path& folder, const LoadOptions& options) {
  LoadOptions separate = options;
  separate.split = 0;
  const auto reader_of = [&](const fs::path& subfolder) -> std::function<Source()> {
    if (!is_npy_folder(subfolder)) return nullptr;
    return [subfolder, separate] { return read_npy_graph(subfolder, separate); };
  };
  Source source = read_npy_graph(folder, options);
  source.read_val_data = reader_of(folder / "val");
  source.read_test_data = reader_of(folder / "test");
  return source;
}

bool would_read_array(const fs::path& /*folder*/, const fs::path& relative) {
  const fs::path within = relative.parent_path();
  return relative.extension() == ".npy" && names_a_graph_array(relative.stem().string()) &&
         (within.empty() || within == "val" || within == "test");
}

}  // namespace

Format npy_folder_format() {
  return {.description = "a folder with edge_index.npy, x.npy and y.npy",
          .recognizes = is_npy_folder,
          .read = read_npy_folder,
          .would_read = would_read_array};
}

namespace {

// Calls `produce(put)`, which hands each element to `put` in row-major order.
template <typename T, typename Produce>
void write_npy(const fs::path& path, const std::vector<int64_t>& shape, const Produce& produce) {
  static_assert(std::is_floating_point_v<T> || std::is_same_v<T, int64_t>);
  const std::string byte_order = std::endian::native == std::endian::little ? "<" : ">";
  const std::string dtype =
      byte_order + (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
  write_file_atomically(path, [&](std::ostream& out) {
    out << npy_header({.dtype = dtype, .shape = shape});
    constexpr size_t kBlockElements = 1 << 16;
    std::vector<T> block;
    const auto flush = [&] {
      out.write(reinterpret_cast<const char*>(block.data()),
                std::ssize(std::as_bytes(std::span(block))));
      block.clear();
    };
    produce([&](T element) {
      block.push_back(element);
      if (block.size() == kBlockElements) flush();
    });
    flush();
  });
}

// Writes one graph, with its nodes back in the user's order.
class GraphWriter {
 public:
  GraphWriter(const Dataset& data, fs::path folder)
      : data_(data), folder_(std::move(folder)), nodes_(data.num_nodes()), rows_(nodes_.size()) {
    std::iota(nodes_.begin(), nodes_.end(), 0);
    std::ranges::sort(nodes_, {}, [&](NodeId node) { return data.user_id(node); });
    for (NodeId row = 0; row < data.num_nodes(); ++row) rows_[nodes_[row]] = row;
  }

  void write(const Splits& splits) const {
    write_edges();
    write_attributes();
    if (data_.feature_bases.empty()) {
      write_features<float>();
    } else {
      write_features<double>();
    }
    write_id_features();
    write_labels();
    write_split("train_idx.npy", splits.train);
    write_split("val_idx.npy", splits.val);
    write_split("test_idx.npy", splits.test);
  }

 private:
  void write_edges() const {
    const Graph& graph = data_.graph;
    write_npy<int64_t>(folder_ / "edge_index.npy", {2, graph.num_edges()}, [&](const auto& put) {
      for (const NodeId source : graph.sources()) put(rows_[source]);
      for (NodeId target = 0; target < graph.num_nodes(); ++target) {
        for (EdgeId edge = 0; edge < graph.degree(target); ++edge) put(rows_[target]);
      }
    });
    if (!graph.weighted()) return;
    write_npy<float>(folder_ / "edge_weight.npy", {graph.num_edges()},
                     [&](const auto& put) { std::ranges::for_each(graph.weights(), put); });
  }

  void write_attributes() const {
    const EdgeAttributes& all = data_.graph.attributes();
    if (all.width == 0) return;
    write_npy<float>(folder_ / "edge_attr.npy", {data_.graph.num_edges(), all.width},
                     [&](const auto& put) { std::ranges::for_each(all.values, put); });
  }

  void write_id_features() const {
    const IdFeatures& ids = data_.id_features;
    if (ids.width == 0) return;
    write_npy<int64_t>(folder_ / "x_ids.npy", {data_.num_nodes(), ids.width}, [&](const auto& put) {
      for (const NodeId node : nodes_) {
        std::ranges::for_each(std::span(ids.values).subspan(node * ids.width, ids.width), put);
      }
    });
  }

  template <typename T>
  void write_features() const {
    const Features& x = data_.features;
    if (x.width == 0) return;
    write_npy<T>(folder_ / "x.npy", {data_.num_nodes(), x.width}, [&](const auto& put) {
      std::vector<float> row(x.width);
      for (const NodeId node : nodes_) {
        copy_row(x, node, row);
        const bool based = !data_.feature_bases.empty() &&
                           !std::ranges::binary_search(data_.rowless, data_.user_id(node));
        for (int64_t column = 0; column < x.width; ++column) {
          put(based ? static_cast<T>(data_.feature_bases[column] + row[column]) : row[column]);
        }
      }
    });
  }

  // Written even if there are none, since the edges alone would lose a last node that is isolated.
  void write_labels() const {
    const Labels& y = data_.labels;
    std::vector<int64_t> shape = {data_.num_nodes()};
    if (y.multi_label) shape.push_back(y.width());
    write_npy<int64_t>(folder_ / "y.npy", shape, [&](const auto& put) {
      for (const NodeId node : nodes_) {
        for (int64_t column = 0; column < y.width(); ++column) {
          put(y.labeled(node) ? y.values[(node * y.width()) + column] : Labels::kUnlabeled);
        }
      }
    });
  }

  void write_split(const std::string& file, std::vector<NodeId> split) const {
    if (split.empty()) return;
    for (NodeId& node : split) node = rows_[node];
    std::ranges::sort(split);
    write_npy<int64_t>(folder_ / file, {std::ssize(split)},
                       [&](const auto& put) { std::ranges::for_each(split, put); });
  }

  const Dataset& data_;
  fs::path folder_;
  std::vector<NodeId> nodes_;  // By row of the files.
  std::vector<NodeId> rows_;   // By node.
};

// `train_idx` lists the nodes to score, which also makes the folder a dataset in its own right.
void write_separate_graph(const Dataset& data, const fs::path& folder) {
  write_folder_atomically(folder, [&](const fs::path& draft) {
    GraphWriter(data, draft).write({.train = labeled_nodes(data)});
  });
}

}  // namespace

void save_npy_folder(const Dataset& data, const fs::path& folder) {
  validate(data);
  write_folder_atomically(folder, [&](const fs::path& draft) {
    GraphWriter(data, draft).write(data.splits);
    if (data.val_data) write_separate_graph(*data.val_data, draft / "val");
    if (data.test_data) write_separate_graph(*data.test_data, draft / "test");
  });
}

}  // namespace hindsight
