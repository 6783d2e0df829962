#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include <fmt/format.h>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/core/error.h>
#include <hindsight/core/random.h>
#include <hindsight/engine/plan/cuts.h>
#include <hindsight/partition/footprint.h>

namespace hindsight {
namespace {

constexpr std::array<std::string_view, 5> kMethodNames{"auto", "metis", "streaming", "random",
                                                       "propagation"};

// A cluster for each batch of whole graphs, or nothing if one has over `most_nodes` nodes. They are
// shuffled, since batch statistics need a fair sample. Isolated nodes do not count as graphs.
std::optional<Partition> batches_of_whole_graphs(const Topology& graph, int64_t most_graphs,
                                                 int64_t most_nodes) {
  const Partition components = connected_components(graph);
  std::vector<int32_t> order(components.clusters.count());
  std::iota(order.begin(), order.end(), 0);
  Random(RandomKey(0).with("whole graphs")).shuffle(order);

  std::vector<int32_t> batch_of(graph.num_nodes());
  int32_t batch = 0;
  int64_t graphs = 0;
  int64_t nodes = 0;
  for (const int32_t component : order) {
    const NodeRange range = components.clusters.nodes(component);
    if (range.size() > most_nodes) return std::nullopt;
    const int64_t added = range.size() > 1 ? 1 : 0;
    if (graphs + added > most_graphs || nodes + range.size() > most_nodes) {
      ++batch;
      graphs = nodes = 0;
    }
    graphs += added;
    nodes += range.size();
    for (NodeId node = range.begin; node < range.end; ++node)
      batch_of[components.old_id[node]] = batch;
  }
  return make_partition(graph, batch_of);
}

std::string cut_array_name(const Cut& cut, std::string_view array) {
  return fmt::format("cut/{}/{}", cut.graph, array);
}

SavedTensor saved_ids(std::span<const NodeId> ids) {
  return {
      "Int", {std::ssize(ids)}, static_cast<int64_t>(ids.size_bytes()), [ids](const ByteSink& out) {
        out(std::as_bytes(ids));
      }};
}

std::vector<NodeId> read_saved_ids(const Checkpoint& checkpoint, const std::string& name) {
  const auto found = checkpoint.arrays.find(name);
  if (found == checkpoint.arrays.end() || found->second.bytes % sizeof(NodeId) != 0) return {};
  std::vector<NodeId> ids(found->second.bytes / sizeof(NodeId));
  std::byte* next = std::as_writable_bytes(std::span(ids)).data();
  found->second.stream(
      [&](std::span<const std::byte> some) { next = std::ranges::copy(some, next).out; });
  return ids;
}

}  // namespace

CutRecord Cut::record() const {
  std::string name(kMethodNames.at(static_cast<size_t>(method)));
  if (whole_graphs > 0) {
    name = fmt::format("{} whole graphs within {} nodes, or {}", whole_graphs, whole_nodes, name);
  }
  return {name, parts, seed};
}

Cut training_cut(const TrainOptions& options) {
  return {.parts = options.parts,
          .method = options.partitioner,
          .seed = options.partition_seed,
          .checkpoint = options.resume ? options.checkpoint : ""};
}

// Large enough to keep the halos small, which is what counts on disk.
int64_t default_parts(int64_t nodes) {
  return std::max(std::clamp<int64_t>(nodes / 128, 1, 1024), nodes / 4096);
}

int64_t finest_parts(int64_t nodes) {
  constexpr int64_t kSmallestCluster = 256;
  int64_t parts = default_parts(nodes);
  while (nodes / parts >= 2 * kSmallestCluster) parts *= 2;
  return parts;
}

TrainedBatches trained_batches(const ClusterBatches& grouping, bool batch_statistics) {
  const Clusters& clusters = grouping.clusters();
  // The mean, since that is the same on any number of ranks.
  const int64_t batch_nodes =
      grouping.options().batch_size * clusters.num_nodes() / clusters.count();
  return {std::max(clusters.num_nodes() / clusters.count(), 1),
          most_whole_nodes(batch_nodes, batch_statistics)};
}

int64_t most_whole_nodes(int64_t training_batch_nodes, bool batch_statistics) {
  return std::max<int64_t>(training_batch_nodes, batch_statistics ? 1 << 17 : 1 << 12);
}

Cut scoring_cut(int64_t nodes, const TrainedBatches& trained, const TrainOptions& options) {
  // METIS would fit under one budget and not under another, and the cut must not depend on that.
  const bool random = options.partitioner == Partitioner::kRandom;
  return {.parts = (nodes + trained.cluster_nodes - 1) / trained.cluster_nodes,
          .method = random ? Partitioner::kRandom : Partitioner::kStreaming,
          .seed = options.partition_seed,
          .whole_graphs = options.eval_graphs,
          .whole_nodes = trained.whole_nodes};
}

Cut separate_cut(const std::string& graph, int64_t nodes, const TrainedBatches& trained,
                 const TrainOptions& options) {
  Cut cut = scoring_cut(nodes, trained, options);
  cut.checkpoint = training_cut(options).checkpoint;
  cut.graph = graph;
  return cut;
}

void choose_method(Cut& cut, int64_t nodes, EdgeId edges, int64_t memory) {
  if (cut.method != Partitioner::kAuto) return;
  cut.method = choose_partitioner(nodes, edges, cut.parts, memory);
}

Partitioner recorded_method(const CutRecord& record) {
  const auto* const found = std::ranges::find(kMethodNames, record.method);
  return static_cast<Partitioner>(found == kMethodNames.end() ? 0 : found - kMethodNames.begin());
}

Partition apply_cut(const Cut& cut, const UnorderedGraph& graph, const TrainOptions& options) {
  if (auto kept = kept_cut(cut, graph.edges->num_nodes(), options.storage.disk))
    return *std::move(kept);
  if (cut.whole_graphs > 0) {
    auto whole = batches_of_whole_graphs(*graph.edges, cut.whole_graphs, cut.whole_nodes);
    if (whole) return *std::move(whole);
  }
  return partition_graph(*graph.edges, {.parts = cut.parts,
                                        .method = cut.method,
                                        .seed = cut.seed,
                                        .cache = options.cache_partition,
                                        .reporter = options.reporter,
                                        .undirected = graph.undirected});
}

void keep_cut(Checkpoint& checkpoint, const Cut& cut, const Clusters& clusters,
              const std::vector<NodeId>& old_id) {
  checkpoint.cuts[cut.graph] = cut.record();
  checkpoint.arrays[cut_array_name(cut, "clusters")] = saved_ids(clusters.offsets);
  checkpoint.arrays[cut_array_name(cut, "user_ids")] = saved_ids(old_id);
}

std::optional<Partition> kept_cut(const Cut& cut, NodeId nodes, const DiskOptions& disk) {
  std::error_code absent;
  if (!std::filesystem::exists(cut.checkpoint, absent)) return {};
  const Checkpoint found = open_checkpoint(cut.checkpoint, std::make_shared<Disk>(disk)).contents;
  if (!found.cuts.contains(cut.graph) || found.cuts.at(cut.graph) != cut.record()) return {};
  Partition kept{.clusters = Clusters{read_saved_ids(found, cut_array_name(cut, "clusters"))},
                 .old_id = read_saved_ids(found, cut_array_name(cut, "user_ids"))};
  if (std::ssize(kept.old_id) != nodes) return {};
  kept.new_id = checked_new_ids(kept.clusters, kept.old_id, nodes);
  return kept;
}

}  // namespace hindsight
