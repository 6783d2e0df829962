#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <hindsight/io/files/atomic_file.h>
#include <hindsight/io/load.h>
#include <hindsight/io/stored/import.h>
#include <hindsight/io/stored/stored_parts.h>
#include <hindsight/tests/io/test_files.h>
#include <hindsight/tests/support/attributed_graph.h>

namespace hindsight::test {

struct SampleOptions {
  RandomGraphOptions graph{.nodes = 300, .edges = 1200};
  int64_t width = 5;
  double density = 1;
  int64_t classes = 3;
  bool multi_label = false;
  int64_t attributes = 0;
  int64_t ids = 0;
};

/// Its edges are one-way, with loops and repeats. It has unlabelled nodes, and no splits.
inline Dataset sample(uint64_t seed, SampleOptions options = {}) {
  options.graph.directed = true;
  Dataset data{.graph = random_graph(seed, options.graph), .features = {.width = options.width}};
  Random random(RandomKey(seed).with("sample"));
  data.features.values.resize(data.num_nodes() * options.width);
  for (float& value : data.features.values) {
    if (random.uniform() < options.density) value = static_cast<float>(random.uniform() - 0.25);
  }
  if (options.attributes > 0)
    data.graph = with_test_attributes(data.graph, options.attributes, seed);
  data.id_features.width = options.ids;
  for (int64_t i = 0; i < data.num_nodes() * options.ids; ++i) {
    data.id_features.values.push_back(i % 5 == 0 ? IdFeatures::kMissing : (i << 40) + i);
  }
  if (options.classes == 0) return data;
  data.labels = {.num_classes = options.classes, .multi_label = options.multi_label};
  for (int64_t i = 0; i < data.num_nodes() * data.labels.width(); ++i) {
    const auto label =
        static_cast<int32_t>(random.below(options.multi_label ? 2 : options.classes));
    data.labels.values.push_back(i / data.labels.width() % 7 == 3 ? Labels::kUnlabeled : label);
  }
  return data;
}

inline NodeOrder shuffled_order(NodeId nodes, uint64_t seed) {
  NodeOrder order{.clusters = {{0, nodes / 3, nodes}}, .old_id = ids_in({0, nodes})};
  Random(RandomKey(seed).with("order")).shuffle(order.old_id);
  return order;
}

inline Graph graph_of(const Topology& topology) {
  const EdgeBlock all = topology.incoming({0, topology.num_nodes()});
  return {{all.offsets.begin(), all.offsets.end()},
          {all.sources.begin(), all.sources.end()},
          {all.weights.begin(), all.weights.end()},
          topology.incoming_attributes({0, topology.num_nodes()})};
}

inline bool same_graph(const Graph& a, const Graph& b) {
  return same_content({.graph = a}, {.graph = b});
}

inline Features rows_of(const Features& all, std::span<const NodeId> nodes) {
  Features some{.width = all.width, .offsets = std::vector<EdgeId>(all.sparse() ? 1 : 0)};
  for (const NodeId node : nodes) {
    const EdgeId first = all.sparse() ? all.offsets[node] : node * all.width;
    const EdgeId end = all.sparse() ? all.offsets[node + 1] : first + all.width;
    some.values.insert(some.values.end(), all.values.begin() + first, all.values.begin() + end);
    if (!all.sparse()) continue;
    some.columns.insert(some.columns.end(), all.columns.begin() + first, all.columns.begin() + end);
    some.offsets.push_back(std::ssize(some.values));
  }
  return some;
}

/// The plain way to what an import writes.
inline Dataset renumbered(const Dataset& data, const std::vector<NodeId>& old_id) {
  std::vector<NodeId> new_id(old_id.size());
  for (NodeId node = 0; node < data.num_nodes(); ++node) new_id[old_id[node]] = node;
  std::vector<NodeId> sources;
  std::vector<NodeId> targets;
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    for (const NodeId source : data.graph.neighbors(node)) {
      sources.push_back(new_id[source]);
      targets.push_back(new_id[node]);
    }
  }
  Dataset result{
      .graph = build_graph(data.num_nodes(), EdgeChunk{sources, targets, data.graph.weights(),
                                                       data.graph.attributes().values}),
      .features = rows_of(data.features, old_id),
      .id_features = {.width = data.id_features.width},
      .labels = data.labels,
      .splits = data.splits};
  if (sources.empty()) result.graph = data.graph;  // It alone knows the width of the attributes.
  for (const NodeId old : old_id) {
    const auto row = data.id_features.values.begin() + (old * data.id_features.width);
    std::copy_n(row, data.id_features.width, std::back_inserter(result.id_features.values));
  }
  const int64_t width = data.labels.width();
  for (int64_t i = 0; i < std::ssize(data.labels.values); ++i) {
    result.labels.values[i] = data.labels.values[(old_id[i / width] * width) + (i % width)];
  }
  for (auto* split : {&result.splits.train, &result.splits.val, &result.splits.test}) {
    for (NodeId& node : *split) node = new_id[node];
    std::ranges::sort(*split);
  }
  return result;
}

/// Reads every array.
inline Dataset contents(const StoredDataset& stored) {
  stored.feature_moments();
  Dataset data{.graph = stored.graph(),
               .features = {.width = stored.facts().feature_width},
               .id_features = stored.id_features(),
               .labels = stored.labels(),
               .splits = stored.splits(),
               .user_ids = stored.user_ids()};
  if (stored.facts().feature_entries) {
    data.features = stored.sparse_features(ids_in({0, data.num_nodes()}));
    return data;
  }
  stored.stream_features([&](std::span<const NodeId>, const Features& rows) {
    data.features.values.insert(data.features.values.end(), rows.values.begin(), rows.values.end());
  });
  return data;
}

inline std::string bytes_in(const std::filesystem::path& folder) {
  std::string all;
  for (const std::string& name : names_in(folder)) all += name + read_bytes(folder / name);
  return all;
}

class StoredFixture : public ::testing::Test {
 protected:
  std::shared_ptr<Disk> disk(DiskOptions options = {}) const {
    options.scratch = folder_ / "scratch";
    return std::make_shared<Disk>(std::move(options));
  }

  /// They shuffle the nodes into two clusters.
  ImportOptions shuffling(uint64_t seed = 1) const {
    return {
        .order =
            [seed](const auto& graph) { return shuffled_order(graph.edges->num_nodes(), seed); },
        .cut = {.method = "shuffle", .parts = 2, .seed = seed},
        .disk = disk()};
  }

  std::string save(const Dataset& data) {
    const std::string path = new_path();
    save_npy_folder(data, path);
    return path;
  }

  std::string store(const GraphSource& source, const ImportOptions& options) {
    const std::string path = new_path();
    write_folder_atomically(path, [&](const std::filesystem::path& draft) {
      write_dataset(source, draft, options);
      for (const auto& [name, graph] :
           {std::pair("val", source.val_data), {"test", source.test_data}}) {
        if (!graph) continue;
        std::filesystem::create_directory(draft / name);
        write_dataset(*graph, draft / name, options);
      }
    });
    return path;
  }
  std::string store(const GraphSource& source) { return store(source, shuffling()); }

  const ScratchFolder& folder() const { return folder_; }

 private:
  std::string new_path() { return folder_ / std::to_string(paths_++); }

  ScratchFolder folder_;
  int paths_ = 0;
};

}  // namespace hindsight::test
