#include <algorithm>
#include <numeric>
#include <utility>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/error.h>
#include <hindsight/core/node_runs.h>
#include <hindsight/core/node_set.h>
#include <hindsight/core/parallel.h>

namespace hindsight {
namespace {

int64_t sum_of_largest(std::vector<int64_t> values, int64_t count) {
  std::ranges::sort(values, std::greater());
  return std::accumulate(values.begin(), values.begin() + std::min(count, std::ssize(values)),
                         int64_t{0});
}

int64_t rounded_up(int64_t count, int64_t size) { return (count + size - 1) / size; }

}  // namespace

void check_clusters(const Clusters& clusters, NodeId num_nodes) {
  const auto& offsets = clusters.offsets;
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != num_nodes ||
      !rises_strictly(offsets)) {
    throw InputError("cluster offsets must rise strictly from 0 to {}; use make_partition",
                     num_nodes);
  }
}

ClusterBatches::ClusterBatches(const Topology& graph, const Clusters& clusters,
                               const GroupingOptions& options)
    : ClusterBatches(graph, clusters, options,
                     {.owners = std::vector<int32_t>(std::max(clusters.count(), 0))}) {}

ClusterBatches::ClusterBatches(const Topology& graph, Clusters clusters,
                               // NOLINTNEXTLINE(modernize-pass-by-value): nearly all are numbers
                               const GroupingOptions& options, ClusterShare share)
    : clusters_(std::move(clusters)), options_(options) {
  check_clusters(clusters_, graph.num_nodes());
  const auto is_rank = [&](int32_t owner) { return owner >= 0 && owner < share.ranks; };
  if (std::ssize(share.owners) != clusters_.count() ||
      !std::ranges::all_of(share.owners, is_rank)) {
    throw InputError("each of {} clusters needs an owner among {} ranks", clusters_.count(),
                     share.ranks);
  }
  halos_ = std::make_shared<const Halos>(find_halos(graph, clusters_, std::move(share)));
  measure_batches();
}

ClusterBatches ClusterBatches::with(const GroupingOptions& options) const {
  ClusterBatches batches = *this;
  batches.options_ = options;
  batches.measure_batches();
  return batches;
}

ClusterBatches::Halos ClusterBatches::find_halos(const Topology& graph, const Clusters& clusters,
                                                 ClusterShare share) {
  Halos halos{.of_cluster = std::vector<std::vector<NodeId>>(clusters.count()),
              .edges = std::vector<EdgeId>(clusters.count())};
  parallel_for(clusters.count(), 1, [&](int64_t index, int64_t) {
    const auto cluster = static_cast<int32_t>(index);
    if (share.owners[cluster] != share.rank) return;
    const NodeRange own = clusters.nodes(cluster);
    std::vector<NodeId> outside;
    for_each_piece(graph, {&own, 1}, [&](NodeRange, const EdgeBlock& edges) {
      halos.edges[cluster] += std::ssize(edges.sources);
      std::ranges::copy_if(edges.sources, std::back_inserter(outside),
                           [&](NodeId source) { return !own.contains(source); });
    });
    std::ranges::sort(outside);
    halos.of_cluster[cluster].assign(outside.begin(), std::ranges::unique(outside).begin());
  });

  NodeSet shared(clusters.num_nodes());
  for (const auto& halo : halos.of_cluster) {
    for (const NodeId node : halo) shared.insert(node);
  }
  for (int32_t cluster = 0; cluster < clusters.count(); ++cluster) {
    NodeRange prefix = clusters.nodes(cluster);
    if (share.owners[cluster] == share.rank) halos.own_nodes += prefix.size();
    while (prefix.size() > 0 && !shared.contains(prefix.end - 1)) --prefix.end;
    halos.shared_prefix.push_back(prefix.size());
  }
  if (share.largest) share.largest(halos.shared_prefix);
  halos.shared_nodes = std::reduce(halos.shared_prefix.begin(), halos.shared_prefix.end());
  halos.share = std::move(share);
  return halos;
}

// The number of batches in an epoch over the `chosen` clusters. It is what one process would need,
// unless some rank's part of a batch would then be larger than when all clusters are chosen. Each
// rank has memory only for that size, so the epoch gets more batches instead.
int64_t ClusterBatches::steps_for(const std::function<bool(int32_t)>& chosen) const {
  const ClusterShare& share = halos_->share;
  std::vector<int64_t> held(share.ranks);
  std::vector<int64_t> taken(share.ranks);
  for (int32_t cluster = 0; cluster < clusters_.count(); ++cluster) {
    ++held[share.owners[cluster]];
    taken[share.owners[cluster]] += chosen(cluster) ? 1 : 0;
  }
  const int64_t size = std::max<int64_t>(options_.batch_size, share.ranks);
  int64_t steps = rounded_up(std::reduce(taken.begin(), taken.end()), size);
  for (int rank = 0; rank < share.ranks; ++rank) {
    if (held[rank] == 0) continue;
    const int64_t largest_part = rounded_up(held[rank], rounded_up(clusters_.count(), size));
    steps = std::max(steps, rounded_up(taken[rank], largest_part));
  }
  return steps;
}

void ClusterBatches::assign_roles() {
  const ClusterLabels* labels = options_.labels.get();
  if (labels != nullptr && (std::ssize(labels->counts) != clusters_.count() ||
                            std::ssize(labels->main_classes) != clusters_.count())) {
    throw InputError("there are {} clusters, but labels for {}", clusters_.count(),
                     labels->counts.size());
  }
  const bool keeps_all = labels == nullptr || options_.unlabeled == Unlabeled::kKeep;
  const bool refreshes = !keeps_all && options_.unlabeled == Unlabeled::kRefresh;
  roles_ = {};
  std::vector<bool> has_role(clusters_.count());
  for (int32_t cluster = 0; cluster < clusters_.count(); ++cluster) {
    has_role[cluster] = keeps_all || labels->counts[cluster] > 0;
    if (!owns(cluster)) continue;
    roles_.all.push_back(cluster);
    if (has_role[cluster]) roles_.trained.push_back(cluster);
  }
  if (divided()) {
    roles_.steps = {steps_for([](int32_t) { return true; }),
                    steps_for([&](int32_t cluster) { return has_role[cluster]; }),
                    steps_for([&](int32_t cluster) { return refreshes && !has_role[cluster]; })};
  }
  if (!refreshes) return;
  if (divided()) {  // Any cluster may be within reach of another rank's labels.
    std::ranges::set_difference(roles_.all, roles_.trained, std::back_inserter(roles_.refreshed));
  } else {
    refresh_within_reach(std::move(has_role));
  }
}

void ClusterBatches::refresh_within_reach(std::vector<bool> has_role) {
  std::vector<int32_t> readers = roles_.trained;
  for (int64_t hop = 0; hop < options_.reach; ++hop) {
    for (const int32_t reader : std::exchange(readers, {})) {
      for (const NodeId node : halos_->of_cluster[reader]) {
        const int32_t owner = clusters_.cluster_of(node);
        if (!has_role[owner]) readers.push_back(owner);
        has_role[owner] = true;
      }
    }
    std::ranges::copy(readers, std::back_inserter(roles_.refreshed));
  }
  std::ranges::sort(roles_.refreshed);
}

void ClusterBatches::measure_batches() {
  if (options_.batch_size < 1) {
    throw InputError("batch-size must be at least 1 cluster, got {}", options_.batch_size);
  }
  options_.batch_size = std::min<int64_t>(options_.batch_size, std::max(clusters_.count(), 1));
  assign_roles();
  const std::vector<Group> first_epoch = groups(0);
  num_batches_ = std::ssize(first_epoch);
  max_own_ = max_halo_ = 0;
  if (!redraws_groups(options_.batching) || num_batches_ == 1) {
    for (const Group& group : first_epoch) {
      const BatchNodes batch = nodes(group);
      max_own_ = std::max(max_own_, std::ssize(batch.own));
      max_halo_ = std::max(max_halo_, std::ssize(batch.halo));
    }
    return;
  }
  std::vector<int64_t> own_sizes;
  std::vector<int64_t> halo_sizes;
  for (const int32_t cluster : roles_.all) {
    own_sizes.push_back(clusters_.nodes(cluster).size());
    halo_sizes.push_back(std::ssize(halos_->of_cluster[cluster]));
  }
  const int64_t most =
      roles_.steps ? rounded_up(std::ssize(roles_.all), roles_.steps->all) : options_.batch_size;
  max_own_ = sum_of_largest(own_sizes, most);
  max_halo_ = std::min<int64_t>(sum_of_largest(halo_sizes, most), shared_nodes());
}

std::vector<ClusterBatches::Group> ClusterBatches::groups(int64_t epoch) const {
  return draw_groups(roles_, options_, epoch);
}

BatchNodes ClusterBatches::nodes(const Group& group) const {
  BatchNodes batch{.clusters = group};
  NodeSet halo(clusters_.num_nodes());
  for (const int32_t cluster : group) {
    const NodeRange range = batch.ranges.emplace_back(clusters_.nodes(cluster));
    batch.own.resize(batch.own.size() + range.size());
    std::iota(batch.own.end() - range.size(), batch.own.end(), range.begin);
    for (const NodeId node : halos_->of_cluster[cluster]) halo.insert(node);
  }
  for (const NodeId node : batch.own) halo.erase(node);
  batch.halo = halo.members();
  return batch;
}

EdgeId ClusterBatches::num_edges(const Group& group) const {
  EdgeId edges = 0;
  for (const int32_t cluster : group) edges += halos_->edges[cluster];
  return edges;
}

std::vector<int64_t> ClusterBatches::shared_rows(const BatchNodes& batch) const {
  std::vector<int64_t> rows;
  int64_t first = 0;
  for (const int32_t cluster : batch.clusters) {
    for (NodeId i = 0; i < shared_prefix(cluster); ++i) rows.push_back(first + i);
    first += clusters_.nodes(cluster).size();
  }
  return rows;
}

}  // namespace hindsight
