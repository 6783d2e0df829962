#include <algorithm>
#include <numeric>
#include <vector>

#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <hindsight/core/parallel.h>
#include <hindsight/kernels/device/edge_groups.h>

namespace hindsight::device {
namespace {

// Calls `visit(place, source)` for each edge into `target`.
template <typename Visit>
void for_each_edge_into(const Adjacency& edges, int64_t target, const Visit& visit) {
  const auto num_own = static_cast<NodeId>(edges.inner.num_rows());
  EdgeId place = edges.inner.offsets[target] + edges.outer.offsets[target];
  for (EdgeId e = edges.inner.offsets[target]; e < edges.inner.offsets[target + 1]; ++e)
    visit(place++, edges.inner.columns[e]);
  for (EdgeId e = edges.outer.offsets[target]; e < edges.outer.offsets[target + 1]; ++e)
    visit(place++, num_own + edges.outer.columns[e]);
}

}  // namespace

EdgeGroups group_by_target(const Adjacency& edges) {
  const int64_t count = edges.inner.num_entries() + edges.outer.num_entries();
  EdgeGroups groups{.offsets = at::empty({edges.inner.num_rows() + 1}, at::kLong),
                    .ends = at::empty({count}, at::kInt)};
  std::ranges::transform(edges.inner.offsets, edges.outer.offsets,
                         groups.offsets.data_ptr<EdgeId>(), std::plus());
  auto* sources = groups.ends.data_ptr<NodeId>();
  parallel_for(edges.inner.num_rows(), 1 << 12, [&](int64_t begin, int64_t end) {
    for (int64_t target = begin; target < end; ++target) {
      for_each_edge_into(edges, target,
                         [&](EdgeId place, NodeId source) { sources[place] = source; });
    }
  });
  return groups;
}

EdgeGroups group_by_source(const Adjacency& edges) {
  const int64_t count = edges.inner.num_entries() + edges.outer.num_entries();
  const int64_t num_own = edges.inner.num_rows();
  const int64_t nodes = num_own + edges.outer.num_columns;
  EdgeGroups groups{.offsets = at::zeros({nodes + 1}, at::kLong),
                    .ends = at::empty({count}, at::kInt),
                    .places = at::empty({count}, at::kLong)};
  auto* offsets = groups.offsets.data_ptr<EdgeId>();
  for (const NodeId source : edges.inner.columns) ++offsets[source + 1];
  for (const NodeId source : edges.outer.columns) ++offsets[num_own + source + 1];
  std::partial_sum(offsets, offsets + nodes + 1, offsets);

  std::vector<EdgeId> next(offsets, offsets + nodes);
  auto* targets = groups.ends.data_ptr<NodeId>();
  auto* places = groups.places.data_ptr<EdgeId>();
  for (NodeId target = 0; target < num_own; ++target) {
    for_each_edge_into(edges, target, [&](EdgeId place, NodeId source) {
      targets[next[source]] = target;
      places[next[source]++] = place;
    });
  }
  return groups;
}

}  // namespace hindsight::device
