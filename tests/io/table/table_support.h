#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include <hindsight/tests/io/stored/stored_support.h>

namespace hindsight::test {

inline std::string name_of(const Dataset& data, NodeId node) {
  return data.node_names ? std::string(data.node_names->name(node)) : std::to_string(node);
}

/// Each edge as `from>to`, or `from>to:weight`, by target.
inline std::string edges_of(const Dataset& data) {
  std::vector<std::string> edges;
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    for (const NodeId source : data.graph.neighbors(node)) {
      const std::string weight =
          data.graph.weighted() ? fmt::format(":{}", data.graph.weights()[edges.size()]) : "";
      edges.push_back(fmt::format("{}>{}{}", name_of(data, source), name_of(data, node), weight));
    }
  }
  return fmt::to_string(fmt::join(edges, " "));
}

/// Each node as `id[features]label`.
inline std::string nodes_of(const Dataset& data) {
  std::vector<std::string> nodes;
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    const Labels& labels = data.labels;
    std::string label;
    if (labels.labeled(node) && !labels.multi_label) {
      const int32_t value = labels.values[node];
      label = labels.names.empty() ? std::to_string(value) : labels.names[value];
    }
    nodes.push_back(
        fmt::format("{}[{}]{}", name_of(data, node), fmt::join(row_of(data, node), " "), label));
  }
  return fmt::to_string(fmt::join(nodes, " "));
}

/// 200 rows, each made by `row` from its number.
inline std::string many_rows(const std::function<std::string(int)>& row) {
  std::string text;
  for (int number = 0; number < 200; ++number) text += row(number) + '\n';
  return text;
}

/// Loads folders of text files, keeping the edges as they are listed.
class TextFixture : public StoredFixture {
 protected:
  using Files = std::map<std::string, std::string>;

  std::string write(const Files& files) {
    const std::filesystem::path path = folder() / fmt::format("graph{}", folders_++);
    for (const auto& [name, bytes] : files) write_bytes(path / name, bytes);
    return path;
  }

  LoadOptions listening(const TableOptions& tables = {}) {
    notices_.clear();
    return {.reporter = collect_notices(notices_),
            .disk = {.scratch = folder() / "scratch"},
            .tables = tables};
  }

  Dataset load(const Files& files, const TableOptions& tables = {}) {
    LoadOptions options = listening(tables);
    options.directed = true;
    return load_dataset(write(files), options);
  }
  auto loading(const Files& files, const TableOptions& tables = {}) {
    return [=, this] { load(files, tables); };
  }

  const std::string& notices() const { return notices_; }

 private:
  std::string notices_;
  int folders_ = 0;
};

}  // namespace hindsight::test
