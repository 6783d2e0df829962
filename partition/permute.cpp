#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <hindsight/core/attribute_rows.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/reorder.h>
#include <hindsight/io/source/feature_rows.h>
#include <hindsight/partition/checks.h>
#include <hindsight/partition/partition.h>

namespace hindsight {
namespace {

constexpr int64_t kValuesPerTask = 1 << 16;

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
  const std::vector<NodeId>& order = partition.old_id;
  if (data.features.sparse()) {
    data.features = sparse_rows_of(data.features, order);
  } else {
    gather_rows_in_place(data.features.values, data.features.width, order);
  }
  gather_rows_in_place(data.id_features.values, data.id_features.width, order);
  gather_rows_in_place(data.labels.values, data.labels.width(), order);
  for (std::vector<NodeId>* split : {&data.splits.train, &data.splits.val, &data.splits.test})
    *split = renumbered(*split, order);
  gather_rows_in_place(data.user_ids, 1, order);
  if (data.user_ids.empty()) data.user_ids = order;
  release_free_heap();
  return data;
}

}  // namespace hindsight
