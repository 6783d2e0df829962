#include <string>

#include <hindsight/io/arrays/array_graph.h>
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

}  // namespace

Format npy_folder_format() {
  return {.description = "a folder with edge_index.npy, x.npy and y.npy",
          .recognizes = is_npy_folder,
          .read = read_npy_folder};
}

}  // namespace hindsight
