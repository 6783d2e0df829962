#include <algorithm>
#include <set>
#include <utility>

#include <hindsight/core/error.h>
#include <hindsight/io/arrays/array_graph.h>
#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/layouts/sparse_arrays.h>
#include <hindsight/io/source/source.h>

namespace hindsight::layouts {
namespace {

void set_class_names(Labels& labels, const Seekable& file, const Reporter& reporter) {
  std::optional<std::vector<std::string>> names = read_npy_strings(file);
  // Classes that were renumbered are named by their numbers in the file.
  if (!names || labels.values.empty() || !labels.names.empty()) return;
  const std::set<std::string_view> distinct(names->begin(), names->end());
  const bool enough = labels.multi_label ? std::ssize(*names) == labels.num_classes
                                         : std::ssize(*names) >= labels.num_classes;
  if (!enough || distinct.size() < names->size() || distinct.contains("")) {
    reporter.notice(fmt::format(
        "{} does not give each of the {} classes a name of its own, so they go by number",
        file.name, labels.num_classes));
    return;
  }
  names->resize(labels.num_classes);
  labels.names = std::move(*names);
}

// `infix` is "_" in adj_indptr, and "_matrix." in the second dialect.
GraphSource read_sparse_graph(ArraySet arrays, const std::string& infix,
                              const LoadOptions& options) {
  const Reporter& reporter = options.reporter;
  GraphSource graph{.name = arrays.name(), .num_nodes = count_csr_rows(arrays, "adj" + infix)};
  if (options.read_labels) graph.splits = read_array_splits(arrays, graph.num_nodes, options);
  set_sparse_edges(graph, arrays, "adj" + infix);
  drop_loops(graph, reporter);
  if (arrays.has("attr" + infix + "indptr") || arrays.has("attr" + infix + "data")) {
    if (const int64_t changed = set_binary_features(graph, arrays, "attr" + infix, reporter)) {
      reporter.notice(fmt::format("{}: set positive features to 1, as PyTorch Geometric does: {}",
                                  graph.name, changed));
    }
  } else if (const std::optional<Array> dense = arrays.take({"attr_matrix"})) {
    set_features(graph, *dense, options);
  }
  if (options.read_labels && arrays.has("labels")) {
    set_labels(graph, arrays.require("labels"), options);
    if (arrays.has("class_names"))
      set_class_names(graph.labels, arrays.bytes("class_names"), reporter);
  }
  return graph;
}

GraphSource read_any_dialect(const ArraySet& arrays, const LoadOptions& options) {
  for (const std::string infix : {"_", "_matrix."}) {
    if (arrays.has("adj" + infix + "indices")) return read_sparse_graph(arrays, infix, options);
  }
  return read_array_graph(arrays, options);
}

Source read_npz(const std::filesystem::path& path, const LoadOptions& options) {
  FileStamps files;
  files.add(path);
  const ZipArchive archive(path);
  const auto read = [=](const std::string& prefix, const LoadOptions& how) {
    GraphSource graph = read_any_dialect(ArraySet(archive, how.reporter, prefix), how);
    graph.origin = std::filesystem::canonical(path).string() + "\n" + prefix;
    return Source{.graph = std::move(graph), .files = files};
  };
  LoadOptions separate = options;
  separate.split = 0;
  const auto reader_of = [&](const std::string& prefix) -> std::function<Source()> {
    if (ArraySet(archive, {}, prefix).unused().empty()) return nullptr;
    return [=] { return read(prefix, separate); };
  };
  Source source = read("", options);
  source.read_val_data = reader_of("val/");
  source.read_test_data = reader_of("test/");
  return source;
}

bool is_npz(const std::filesystem::path& path) {
  return is_zip_file(path) && !ArraySet(ZipArchive(path), {}).unused().empty();
}

}  // namespace
}  // namespace hindsight::layouts

hindsight::Format hindsight::npz_format() {
  return {.description = "a .npz file", .recognizes = layouts::is_npz, .read = layouts::read_npz};
}
