#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

#include <hindsight/io/arrays/npy.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/load.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {

inline void write_bytes(const std::filesystem::path& path, const std::string& bytes) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

inline std::string read_bytes(const std::filesystem::path& path) {
  return InputFile(path).read_all();
}

inline std::vector<std::string> names_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    names.push_back(path.filename().string());
  }
  std::ranges::sort(names);
  return names;
}

template <typename T>
std::string bytes_of(const std::vector<T>& values, std::endian order = std::endian::little) {
  std::string bytes;
  for (const T& value : values) {
    std::string element(sizeof(T), '\0');
    std::memcpy(element.data(), &value, sizeof(T));
    if (order != std::endian::native) std::ranges::reverse(element);
    bytes += element;
  }
  return bytes;
}

/// A few bytes overwritten, dropped or repeated.
inline std::string mutated(std::string bytes, Random& random) {
  for (int64_t left = 1 + random.below(3); left > 0; --left) {
    const int64_t at = random.below(std::ssize(bytes));
    const int64_t change = random.below(4);
    if (change == 0) {
      bytes.erase(at, 1);
    } else if (change == 1) {
      bytes.insert(at, bytes.substr(at, random.below(8)));
    } else {
      bytes[at] =
          change == 2 ? static_cast<char>(random.bits()) : bytes[random.below(std::ssize(bytes))];
    }
    if (bytes.empty()) break;
  }
  return bytes;
}

inline std::vector<NodeId> neighbors_of(const Dataset& data, NodeId node) {
  return {data.graph.neighbors(node).begin(), data.graph.neighbors(node).end()};
}

inline std::vector<float> row_of(const Dataset& data, NodeId node) {
  std::vector<float> row(data.features.width);
  copy_row(data.features, node, row);
  return row;
}

/// Whether two datasets hold the same, leaving their names and separate graphs aside.
inline bool same_content(const Dataset& a, const Dataset& b) {
  const auto fields = [](const Dataset& data) {
    return std::tie(data.features.width, data.features.values, data.features.offsets,
                    data.features.columns, data.labels.num_classes, data.labels.multi_label,
                    data.labels.values, data.splits.train, data.splits.val, data.splits.test,
                    data.id_features.width, data.id_features.values, data.graph.attributes().width,
                    data.graph.attributes().values);
  };
  return fields(a) == fields(b) && std::ranges::equal(a.graph.offsets(), b.graph.offsets()) &&
         std::ranges::equal(a.graph.sources(), b.graph.sources()) &&
         std::ranges::equal(a.graph.weights(), b.graph.weights());
}

/// A folder of .npy files to alter and load. It starts with five nodes of two features and two
/// classes, and the edges 0 -> 1, 1 -> 2 and 2 -> 3.
class NpyFolderFixture : public ::testing::Test {
 protected:
  NpyFolderFixture() { put_graph(""); }

  template <typename T = int64_t>
  void put(const std::string& stem, const std::type_identity_t<std::vector<T>>& values,
           std::vector<int64_t> shape = {}) {
    if (shape.empty()) shape = {std::ssize(values)};
    const std::string dtype =
        fmt::format("<{}{}", std::is_floating_point_v<T> ? 'f' : 'i', sizeof(T));
    write_bytes(folder_ / (stem + ".npy"), npy_header({dtype, shape}) + bytes_of(values));
  }

  void put_graph(const std::string& prefix) {
    put(prefix + "edge_index", {0, 1, 2, 1, 2, 3}, {2, 3});
    put<float>(prefix + "x", {1, 3, 0, 0, 2, 2, -1, 3, 5, 0}, {5, 2});
    put(prefix + "y", {0, 1, 0, 1, 0});
  }

  void remove(const std::string& stem) { std::filesystem::remove(folder_ / (stem + ".npy")); }

  Dataset load(LoadOptions options = {}) {
    notices_.clear();
    options.reporter = collect_notices(notices_);
    return load_dataset(folder_.path().string(), options);
  }

  auto loading(const LoadOptions& options = {}) {
    return [this, options] { load(options); };
  }

  const ScratchFolder& folder() const { return folder_; }
  const std::string& notices() const { return notices_; }

 private:
  ScratchFolder folder_;
  std::string notices_;
};

}  // namespace hindsight::test
