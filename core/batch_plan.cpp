#include <algorithm>
#include <bit>
#include <numeric>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/batch_plan.h>
#include <hindsight/core/error.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>

namespace hindsight {
namespace {

// A set of nodes that lists its members in order without a sort.
class NodeSet {
 public:
  explicit NodeSet(NodeId num_nodes) : words_((int64_t{num_nodes} + 63) / 64) {}

  void insert(NodeId node) { words_[node / 64] |= bit(node); }
  void erase(NodeId node) { words_[node / 64] &= ~bit(node); }
  bool contains(NodeId node) const { return (words_[node / 64] & bit(node)) != 0; }

  std::vector<NodeId> members() const {
    std::vector<NodeId> nodes;
    for (int64_t word = 0; word < std::ssize(words_); ++word) {
      for (uint64_t bits = words_[word]; bits != 0; bits &= bits - 1) {
        nodes.push_back(static_cast<NodeId>((word * 64) + std::countr_zero(bits)));
      }
    }
    return nodes;
  }

 private:
  static uint64_t bit(NodeId node) { return uint64_t{1} << (static_cast<uint32_t>(node) % 64U); }
  std::vector<uint64_t> words_;
};

int64_t sum_of_largest(std::vector<int64_t> values, int64_t count) {
  std::ranges::sort(values, std::greater());
  return std::accumulate(values.begin(), values.begin() + std::min(count, std::ssize(values)),
                         int64_t{0});
}

}  // namespace

BatchPlan::BatchPlan(const Topology& graph, Clusters clusters, const PlanOptions& options)
    : clusters_(std::move(clusters)), options_(options) {
  const auto& offsets = clusters_.offsets;
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != graph.num_nodes() ||
      std::ranges::adjacent_find(offsets, std::greater_equal()) != offsets.end()) {
    throw InputError("cluster offsets must rise strictly from 0 to the number of nodes, {}",
                     graph.num_nodes());
  }
  halos_ = std::make_shared<const Halos>(find_halos(graph, clusters_));
  measure_batches();
}

BatchPlan BatchPlan::with(const PlanOptions& options) const {
  BatchPlan plan = *this;
  plan.options_ = options;
  plan.measure_batches();
  return plan;
}

BatchPlan::Halos BatchPlan::find_halos(const Topology& graph, const Clusters& clusters) {
  Halos halos{.of_cluster = std::vector<std::vector<NodeId>>(clusters.count()),
              .edges = std::vector<EdgeId>(clusters.count())};
  parallel_for(clusters.count(), 1, [&](int64_t cluster, int64_t) {
    const NodeRange own = clusters.nodes(static_cast<int32_t>(cluster));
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
    while (prefix.size() > 0 && !shared.contains(prefix.end - 1)) --prefix.end;
    halos.shared_prefix.push_back(prefix.size());
  }
  return halos;
}

void BatchPlan::measure_batches() {
  if (options_.batch_size < 1) {
    throw InputError("batch-size must be at least 1 cluster, got {}", options_.batch_size);
  }
  options_.batch_size = std::min<int64_t>(options_.batch_size, std::max(clusters_.count(), 1));
  max_own_ = max_halo_ = 0;
  if (options_.batching != Batching::kRegroup || num_batches() == 1) {
    for (const Group& group : groups(0)) {
      const BatchNodes batch = nodes(group);
      max_own_ = std::max(max_own_, std::ssize(batch.own));
      max_halo_ = std::max(max_halo_, std::ssize(batch.halo));
    }
    return;
  }
  std::vector<int64_t> own_sizes;
  std::vector<int64_t> halo_sizes;
  int64_t shared = 0;
  for (int32_t cluster = 0; cluster < clusters_.count(); ++cluster) {
    own_sizes.push_back(clusters_.nodes(cluster).size());
    halo_sizes.push_back(std::ssize(halos_->of_cluster[cluster]));
    shared += shared_prefix(cluster);
  }
  max_own_ = sum_of_largest(own_sizes, options_.batch_size);
  max_halo_ = std::min(sum_of_largest(halo_sizes, options_.batch_size), shared);
}

int64_t BatchPlan::num_batches() const {
  return (clusters_.count() + options_.batch_size - 1) / options_.batch_size;
}

std::vector<BatchPlan::Group> BatchPlan::groups(int64_t epoch) const {
  const RandomKey key = RandomKey(options_.seed).with("batches");
  Group order(clusters_.count());
  std::iota(order.begin(), order.end(), 0);
  if (options_.batching == Batching::kRegroup)
    Random(key.with("groups").with(epoch)).shuffle(order);
  std::vector<Group> groups;
  for (int64_t first = 0; first < std::ssize(order); first += options_.batch_size) {
    const int64_t last = std::min(first + options_.batch_size, std::ssize(order));
    std::ranges::sort(groups.emplace_back(order.begin() + first, order.begin() + last));
  }
  if (options_.batching == Batching::kFixed) Random(key.with("order").with(epoch)).shuffle(groups);
  return groups;
}

BatchNodes BatchPlan::nodes(const Group& group) const {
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

EdgeId BatchPlan::num_edges(const Group& group) const {
  EdgeId edges = 0;
  for (const int32_t cluster : group) edges += halos_->edges[cluster];
  return edges;
}

std::vector<int64_t> BatchPlan::shared_rows(const BatchNodes& batch) const {
  std::vector<int64_t> rows;
  int64_t first = 0;
  for (const int32_t cluster : batch.clusters) {
    for (NodeId i = 0; i < shared_prefix(cluster); ++i) rows.push_back(first + i);
    first += clusters_.nodes(cluster).size();
  }
  return rows;
}

}  // namespace hindsight
