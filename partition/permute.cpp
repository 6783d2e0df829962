#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/parallel.h>
#include <hindsight/partition/checks.h>
#include <hindsight/partition/partition.h>

namespace hindsight {
namespace {

constexpr int64_t kValuesPerTask = 1 << 16;

template <typename Value>
std::vector<Value> gather_dense_rows(const std::vector<Value>& values, int64_t width,
                                     std::span<const NodeId> old_id) {
  if (values.empty()) return {};
  std::vector<Value> gathered(values.size());
  parallel_for(std::ssize(old_id), kValuesPerTask / width, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      std::copy_n(values.data() + (old_id[row] * width), width, gathered.data() + (row * width));
    }
  });
  return gathered;
}

// Moves the rows of a CSR matrix, one array at a time.
class RowMove {
 public:
  RowMove(std::span<const EdgeId> old_offsets, std::span<const NodeId> old_id)
      : old_offsets_(old_offsets), old_id_(old_id), offsets_(old_offsets.size()) {
    for (size_t row = 0; row < old_id.size(); ++row) {
      offsets_[row + 1] = offsets_[row] + old_offsets[old_id[row] + 1] - old_offsets[old_id[row]];
    }
  }

  template <typename Value>
  std::vector<Value> gather(std::span<const Value> values, int64_t width = 1) const {
    if (values.empty()) return {};
    std::vector<Value> gathered(values.size());
    parallel_for_rows(offsets_, kValuesPerTask, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        std::copy_n(values.data() + (old_offsets_[old_id_[row]] * width),
                    (offsets_[row + 1] - offsets_[row]) * width,
                    gathered.data() + (offsets_[row] * width));
      }
    });
    return gathered;
  }

  std::vector<EdgeId> offsets() && { return std::move(offsets_); }

 private:
  std::span<const EdgeId> old_offsets_;
  std::span<const NodeId> old_id_;
  std::vector<EdgeId> offsets_;
};

void permute_features(Features& features, std::span<const NodeId> old_id) {
  if (!features.sparse()) {
    features.values = gather_dense_rows(features.values, features.width, old_id);
    return;
  }
  RowMove rows(features.offsets, old_id);
  features.values = rows.gather<float>(features.values);
  features.columns = rows.gather<int32_t>(features.columns);
  features.offsets = std::move(rows).offsets();
}

}  // namespace

Graph permute(const Graph& graph, const Partition& partition) {
  check_partition(partition, graph.num_nodes());
  RowMove rows(graph.offsets(), partition.old_id);
  std::vector<NodeId> sources = rows.gather(graph.sources());
  std::vector<float> weights = rows.gather(graph.weights());
  const int64_t width = graph.attribute_width();
  EdgeAttributes attributes{width, rows.gather<float>(graph.attributes().values, width)};
  std::vector<EdgeId> offsets = std::move(rows).offsets();

  sort_edge_rows(offsets, sources, weights, attributes, partition.new_id);
  return {std::move(offsets), std::move(sources), std::move(weights), std::move(attributes)};
}

Dataset permute(Dataset data, const Partition& partition) {
  validate(data);
  data.graph = permute(data.graph, partition);
  permute_features(data.features, partition.old_id);
  data.id_features.values =
      gather_dense_rows(data.id_features.values, data.id_features.width, partition.old_id);
  data.labels.values = gather_dense_rows(data.labels.values, data.labels.width(), partition.old_id);
  for (std::vector<NodeId>* split : {&data.splits.train, &data.splits.val, &data.splits.test}) {
    for (NodeId& node : *split) node = partition.new_id[node];
    std::ranges::sort(*split);
  }
  data.user_ids = data.user_ids.empty() ? partition.old_id
                                        : gather_dense_rows(data.user_ids, 1, partition.old_id);
  release_free_heap();
  return data;
}

Partition inverse(const Partition& partition) {
  Partition undo{.old_id = partition.new_id, .new_id = partition.old_id};
  if (!undo.old_id.empty()) undo.clusters.offsets.push_back(partition.clusters.num_nodes());
  return undo;
}

}  // namespace hindsight
