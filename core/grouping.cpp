#include <algorithm>
#include <map>
#include <numeric>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/random.h>

namespace hindsight {
namespace {

std::vector<ClusterGroup> in_slices(std::span<const int32_t> clusters, int64_t size) {
  std::vector<ClusterGroup> groups;
  for (int64_t first = 0; first < std::ssize(clusters); first += size) {
    const auto slice = clusters.subspan(first, std::min(size, std::ssize(clusters) - first));
    groups.emplace_back(slice.begin(), slice.end());
  }
  return groups;
}

std::vector<ClusterGroup> in_even_slices(std::span<const int32_t> clusters, int64_t count) {
  std::vector<ClusterGroup> groups(count);
  for (int64_t i = 0; i < count; ++i) {
    groups[i].assign(clusters.begin() + (std::ssize(clusters) * i / count),
                     clusters.begin() + (std::ssize(clusters) * (i + 1) / count));
  }
  return groups;
}

// Deals the clusters class by class, a round at a time. In each round the batch with the fewest
// training nodes gets the cluster with the most.
std::vector<ClusterGroup> dealt(std::vector<int32_t> shuffled, const ClusterLabels& labels,
                                int64_t batches, RandomKey key) {
  std::ranges::stable_sort(shuffled, {}, [&](int32_t cluster) {
    const int32_t main_class = labels.main_classes[cluster];
    return std::pair{main_class < 0, key.with(main_class).bits()};
  });
  std::vector<ClusterGroup> groups(batches);
  std::vector<int64_t> loads(batches);
  std::vector<int64_t> takers(batches);
  std::iota(takers.begin(), takers.end(), 0);
  Random random(key.with("ties"));
  for (ClusterGroup& round : in_slices(shuffled, batches)) {
    random.shuffle(takers);
    std::ranges::stable_sort(takers, {}, [&](int64_t batch) { return loads[batch]; });
    std::ranges::stable_sort(round, std::greater(), [&](int32_t c) { return labels.counts[c]; });
    for (size_t i = 0; i < round.size(); ++i) {
      groups[takers[i]].push_back(round[i]);
      loads[takers[i]] += labels.counts[round[i]];
    }
  }
  return groups;
}

std::vector<ClusterGroup> consecutive_groups(const ClusterRoles& roles, int64_t size) {
  const auto has_role = [&](int32_t cluster) {
    return std::ranges::binary_search(roles.trained, cluster) ||
           std::ranges::binary_search(roles.refreshed, cluster);
  };
  const auto idle = [&](const ClusterGroup& g) { return std::ranges::none_of(g, has_role); };
  if (roles.steps) {
    std::vector<ClusterGroup> groups = in_even_slices(roles.all, roles.steps->all);
    std::ranges::replace_if(groups, idle, ClusterGroup());
    return groups;
  }
  std::vector<ClusterGroup> groups = in_slices(roles.all, size);
  std::erase_if(groups, idle);
  return groups;
}

}  // namespace

ClusterLabels ClusterLabels::of(const Clusters& clusters, std::span<const NodeId> training,
                                std::span<const int32_t> classes) {
  ClusterLabels labels;
  auto node = training.begin();
  for (int32_t cluster = 0; cluster < clusters.count(); ++cluster) {
    std::map<int32_t, int32_t> tally;
    const auto first = node;
    for (; node != training.end() && *node < clusters.nodes(cluster).end; ++node)
      ++tally[classes.empty() ? 0 : classes[*node]];
    const auto most =
        std::ranges::max_element(tally, {}, [](const auto& entry) { return entry.second; });
    labels.counts.push_back(static_cast<int32_t>(node - first));
    labels.main_classes.push_back(tally.empty() ? -1 : most->first);
  }
  return labels;
}

std::vector<ClusterGroup> draw_groups(const ClusterRoles& roles, const GroupingOptions& options,
                                      int64_t epoch) {
  const RandomKey key = RandomKey(options.seed).with("batches");
  const int64_t size = options.batch_size;
  Random order(key.with("order").with(epoch));
  if (!redraws_groups(options.batching)) {
    std::vector<ClusterGroup> groups = consecutive_groups(roles, size);
    if (options.batching == Batching::kFixed) order.shuffle(groups);
    return groups;
  }

  std::vector<int32_t> trained = roles.trained;
  Random(key.with("groups").with(epoch)).shuffle(trained);
  std::vector<ClusterGroup> groups;
  if (options.batching == Batching::kBalanced && options.labels) {
    const int64_t count =
        roles.steps ? roles.steps->trained : (std::ssize(trained) + size - 1) / size;
    groups = dealt(std::move(trained), *options.labels, count, key.with("classes").with(epoch));
  } else {
    groups = roles.steps ? in_even_slices(trained, roles.steps->trained) : in_slices(trained, size);
  }
  for (ClusterGroup& group : groups) std::ranges::sort(group);
  std::vector<ClusterGroup> refreshed =
      roles.steps ? in_even_slices(roles.refreshed, roles.steps->refreshed)
                  : in_slices(roles.refreshed, size);
  if (refreshed.empty()) return groups;
  std::ranges::move(refreshed, std::back_inserter(groups));
  order.shuffle(groups);
  return groups;
}

}  // namespace hindsight
