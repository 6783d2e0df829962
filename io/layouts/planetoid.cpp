#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/io/arrays/array_fields.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/layouts/pickle.h>
#include <hindsight/io/layouts/pickled_data.h>
#include <hindsight/io/source/pieces.h>
#include <hindsight/io/source/source.h>
#include <hindsight/io/table/id_list.h>

namespace hindsight {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kPlanetoidValidationNodes = 500;

// The `FOLDER/ind.NAME` of each dataset at `path`: a folder, PyTorch Geometric's folder above
// `raw/`, or one of a dataset's files.
std::set<std::string> planetoid_prefixes(const fs::path& path) {
  std::set<std::string> prefixes;
  const auto consider = [&](const fs::path& file) {
    if (!file.filename().string().starts_with("ind.")) return;
    const std::string name = file.string();
    for (const std::string_view part :
         {".x", ".y", ".tx", ".ty", ".allx", ".ally", ".graph", ".test.index"}) {
      if (name.ends_with(part)) prefixes.insert(name.substr(0, name.size() - part.size()));
    }
  };
  if (!fs::is_directory(path)) consider(path);
  for (const fs::path& folder : {path, path / "raw"}) {
    if (!prefixes.empty() || !fs::is_directory(folder)) continue;
    for (const fs::path& file : fs::directory_iterator(folder)) consider(file);
  }
  return prefixes;
}

// A row of zeros is an unlabelled node.
Labels read_one_hot(const std::string& path) {
  const Array y = read_pickled_array(path);
  if (y.size() == 0) throw InputError("{} is empty, with shape {}", path, y.shape_text());
  const std::vector<double> values = y.read_all();
  Labels labels{.num_classes = y.columns()};
  for (auto row = values.begin(); row != values.end(); row += y.columns()) {
    const auto end = row + y.columns();
    const auto one = std::find(row, end, 1.0);
    if (std::count(row, end, 0.0) != y.columns() - (one == end ? 0 : 1)) {
      throw InputError("{}: row {} is not one-hot", path, labels.values.size());
    }
    labels.values.push_back(one == end ? Labels::kUnlabeled : static_cast<int32_t>(one - row));
  }
  return labels;
}

// The features and labels of some nodes: `allx` and `ally`, or `tx` and `ty`.
struct NodeRows {
  NodeRows(const std::string& x_path, const std::string& y_path)
      : x(read_pickled_csr(x_path)), y(read_one_hot(y_path)) {
    if (std::ssize(x.offsets) - 1 != rows()) {
      throw InputError("{} has {} rows, but {} has {}; they must agree", x_path,
                       x.offsets.size() - 1, y_path, rows());
    }
  }

  int64_t rows() const { return std::ssize(y.values); }

  void append_row(int64_t row, Dataset& data) const {
    for (EdgeId entry = x.offsets[row]; entry < x.offsets[row + 1]; ++entry) {
      data.features.columns.push_back(x.columns[entry]);
      data.features.values.push_back(x.values[entry]);
    }
    data.labels.values.push_back(y.values[row]);
  }

  Features x;
  Labels y;
};

Graph graph_of_lists(const std::vector<KeyedList>& lists, NodeId num_nodes,
                     const std::string& path) {
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  for (const auto& [source, neighbors] : lists) {
    for (const int64_t target : neighbors) {
      sources.push_back(to_node_id(static_cast<double>(source), num_nodes, path));
      targets.push_back(to_node_id(static_cast<double>(target), num_nodes, path));
    }
  }
  return build_graph(num_nodes, EdgeChunk{.sources = sources, .targets = targets});
}

// The first nodes are the rows of `known`, and row i of `test` is node `splits.test[i]`. Any other
// node has neither features nor a label.
void place_rows(const NodeRows& known, const NodeRows& test, const std::string& index_path,
                Dataset& data) {
  if (std::ssize(data.splits.test) != test.rows()) {
    throw InputError("{} lists {} nodes, but there are {} test rows; they must agree", index_path,
                     data.splits.test.size(), test.rows());
  }
  std::vector<int64_t> test_row(data.num_nodes(), -1);
  for (int64_t row = 0; row < test.rows(); ++row) {
    const NodeId node = data.splits.test[row];
    if (node < known.rows() || test_row[node] >= 0) {
      throw InputError("{} gives node {} a second row; list each test node once, from {} on",
                       index_path, node, known.rows());
    }
    test_row[node] = row;
  }
  data.features = {.width = known.x.width, .offsets = {0}};
  data.labels = {.num_classes = known.y.num_classes};
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    if (node < known.rows()) {
      known.append_row(node, data);
    } else if (test_row[node] >= 0) {
      test.append_row(test_row[node], data);
    } else {
      data.labels.values.push_back(Labels::kUnlabeled);
    }
    data.features.offsets.push_back(std::ssize(data.features.values));
  }
}

Source read_planetoid(const fs::path& path, const LoadOptions& options) {
  chosen_split(path.string(), 1, options);
  const std::set<std::string> prefixes = planetoid_prefixes(path);
  const std::string& prefix = *prefixes.begin();
  if (prefixes.size() > 1) {
    throw InputError("{} holds {} Planetoid datasets; choose one by a file, such as {}.graph",
                     path.string(), prefixes.size(), prefix);
  }
  FileStamps files;
  int64_t bytes = 0;
  for (const std::string part : {".allx", ".ally", ".tx", ".ty", ".y", ".graph", ".test.index"}) {
    files.add(prefix + part);
    // An array is held as bytes, as doubles and as rows.
    bytes += InputFile(prefix + part).size() * (part == ".graph" ? Pickle::kBytesPerByte : 8);
  }
  require_room_for(path.string(), bytes, options);
  const NodeRows known(prefix + ".allx", prefix + ".ally");
  const NodeRows test(prefix + ".tx", prefix + ".ty");
  if (known.x.width != test.x.width || known.y.num_classes != test.y.num_classes) {
    throw InputError("{}: allx and ally have {} and {} columns, but tx and ty have {} and {}",
                     prefix, known.x.width, known.y.num_classes, test.x.width, test.y.num_classes);
  }
  const NodeId train_end = checked_node_count(std::ssize(read_one_hot(prefix + ".y").values));
  if (train_end > known.rows()) {
    throw InputError("{}: y has {} rows, but ally only {}", prefix, train_end, known.rows());
  }
  const std::vector<KeyedList> lists = read_pickled_lists(prefix + ".graph");
  const NodeId nodes = checked_node_count(std::max(std::ssize(lists), known.rows() + test.rows()));
  const auto val_end =
      static_cast<NodeId>(std::min(train_end + kPlanetoidValidationNodes, known.rows()));

  Dataset data;
  data.graph = graph_of_lists(lists, nodes, prefix + ".graph");
  data.splits = {.train = ids_in({0, train_end}),
                 .val = ids_in({train_end, val_end}),
                 .test = read_id_list(prefix + ".test.index", nodes)};
  place_rows(known, test, prefix + ".test.index", data);
  Source source = held_source(std::move(data), fs::weakly_canonical(prefix).string());
  source.files = std::move(files);
  return source;
}

}  // namespace

Format planetoid_format() {
  return {.description = "a Planetoid folder with ind.NAME.* files",
          .recognizes = [](const fs::path& path) { return !planetoid_prefixes(path).empty(); },
          .read = read_planetoid};
}

}  // namespace hindsight
