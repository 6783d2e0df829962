#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <mutex>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include <metis.h>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/memory.h>
#include <hindsight/core/random.h>
#include <hindsight/partition/metis_parts.h>
#include <hindsight/partition/own_signals.h>

namespace hindsight {
namespace {

// METIS remarks on awkward inputs with printf, and has no option against it. Pointing C's `stdout`
// elsewhere, which glibc allows, leaves descriptor 1 and std::cout working for other threads.
class MutedPrintf {
 public:
  MutedPrintf() : original_(std::exchange(stdout, sink())) {}
  MutedPrintf(const MutedPrintf&) = delete;
  MutedPrintf& operator=(const MutedPrintf&) = delete;
  ~MutedPrintf() { stdout = original_; }

 private:
  // Never closed: another thread may be inside printf when the mute ends.
  static std::FILE* sink() {
    static std::FILE* const discard = std::fopen("/dev/null", "we");
    return discard != nullptr ? discard : stderr;
  }

  std::FILE* original_;
};

// An input array of METIS: the caller's own where the index types agree, and otherwise a copy.
class MetisInput {
 public:
  template <typename Index>
  explicit MetisInput(std::span<const Index> values) {
    if constexpr (std::is_same_v<Index, idx_t>) {
      data_ = const_cast<idx_t*>(values.data());  // METIS writes only to arrays numbered from 1.
    } else {
      copy_.assign(values.begin(), values.end());
      data_ = copy_.data();
    }
  }
  MetisInput(const MetisInput&) = delete;
  MetisInput& operator=(const MetisInput&) = delete;

  idx_t* data() const { return data_; }

 private:
  std::vector<idx_t> copy_;
  idx_t* data_ = nullptr;
};

std::vector<int32_t> consecutive_parts(NodeId nodes, int32_t parts) {
  std::vector<int32_t> part_of(nodes);
  for (NodeId node = 0; node < nodes; ++node) {
    part_of[node] = static_cast<int32_t>(int64_t{node} * parts / nodes);
  }
  return part_of;
}

std::mutex& metis_turn() {
  static std::mutex one_at_a_time;
  return one_at_a_time;
}

// Runs `call(options, cut, part_of)`, which returns METIS's status, and checks what it gives.
template <typename Call>
std::vector<int32_t> call_metis(NodeId nodes, EdgeId edges, int32_t parts, uint64_t seed,
                                const Call& call) {
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = static_cast<idx_t>(RandomKey(seed).with("metis").bits() >> 33U);
  std::vector<idx_t> part_of(nodes, -1);
  idx_t cut = 0;

  const std::scoped_lock lock(metis_turn());
  const MutedPrintf muted;
  int status = METIS_ERROR;
  run_with_own_signal_handlers([&] { status = call(options.data(), &cut, part_of.data()); });
  if (status == METIS_ERROR_MEMORY) {
    throw Error("METIS ran out of memory on {} edges; free some, or use random parts", edges / 2);
  }
  if (status != METIS_OK) {
    throw Error("METIS failed (status {}); try another seed, or random parts", status);
  }
  const auto [lowest, highest] = std::ranges::minmax(part_of);
  if (lowest < 0 || highest >= parts) {
    throw Error("METIS returned parts {} to {} of {}; check that metis.h matches the library",
                lowest, highest, parts);
  }
  return {part_of.begin(), part_of.end()};
}

std::vector<int32_t> cut_simple_graph(const Graph& simple, int32_t parts, uint64_t seed,
                                      const Reporter& reporter) {
  if (simple.num_edges() == 0) return consecutive_parts(simple.num_nodes(), parts);
  check_metis_can_index(simple.num_edges());
  reporter.notice(fmt::format("METIS is cutting {} nodes and {} edges into {} parts",
                              simple.num_nodes(), simple.num_edges() / 2, parts));

  const MetisInput offsets(simple.offsets());
  const MetisInput neighbors(simple.sources());
  idx_t nodes = simple.num_nodes();
  idx_t constraints = 1;
  idx_t count = parts;
  const auto k_way = [&](idx_t* options, idx_t* cut, idx_t* part_of) {
    return METIS_PartGraphKway(&nodes, &constraints, offsets.data(), neighbors.data(),
                               /*vwgt=*/nullptr, /*vsize=*/nullptr, /*adjwgt=*/nullptr, &count,
                               /*tpwgts=*/nullptr, /*ubvec=*/nullptr, options, cut, part_of);
  };
  return call_metis(simple.num_nodes(), simple.num_edges(), parts, seed, k_way);
}

}  // namespace

bool needs_metis(const Graph& graph, int32_t parts) {
  return parts > 1 && parts < graph.num_nodes() && graph.num_edges() > 0;
}

std::vector<int32_t> metis_parts(const Graph& graph, int32_t parts, uint64_t seed,
                                 const Reporter& reporter) {
  if (!needs_metis(graph, parts)) return consecutive_parts(graph.num_nodes(), parts);
  std::vector<int32_t> part_of = is_simple(graph)
                                     ? cut_simple_graph(graph, parts, seed, reporter)
                                     : cut_simple_graph(to_simple(graph), parts, seed, reporter);
  release_free_heap();
  return part_of;
}

std::vector<int32_t> metis_halves(const CoarseGraph& graph, double share, double tolerance,
                                  uint64_t seed) {
  const MetisInput offsets{std::span(graph.offsets)};
  const MetisInput neighbors{std::span(graph.neighbors)};
  const MetisInput node_weights{std::span(graph.node_weights)};
  const MetisInput edge_weights{std::span(graph.edge_weights)};
  idx_t nodes = graph.num_nodes();
  idx_t constraints = 1;
  idx_t sides = 2;
  std::array shares{static_cast<real_t>(share), static_cast<real_t>(1 - share)};
  auto imbalance = static_cast<real_t>(tolerance);
  const auto two_way = [&](idx_t* options, idx_t* cut, idx_t* side_of) {
    return METIS_PartGraphRecursive(&nodes, &constraints, offsets.data(), neighbors.data(),
                                    node_weights.data(), /*vsize=*/nullptr, edge_weights.data(),
                                    &sides, shares.data(), &imbalance, options, cut, side_of);
  };
  return call_metis(graph.num_nodes(), std::ssize(graph.neighbors), 2, seed, two_way);
}

void shuffle_parts(std::vector<int32_t>& part_of, int32_t parts) {
  std::vector<int32_t> number(parts);
  std::iota(number.begin(), number.end(), 0);
  Random(RandomKey(0).with("cluster order")).shuffle(number);
  for (int32_t& part : part_of) part = number[part];
}

Partition partition_of_metis_parts(const Graph& graph, std::vector<int32_t> part_of, int32_t parts,
                                   const Reporter& reporter) {
  shuffle_parts(part_of, parts);
  Partition partition = make_partition(graph, part_of);
  const int32_t clusters = partition.clusters.count();
  if (clusters > 0 && clusters < parts) {
    reporter.notice(fmt::format("METIS left {} of {} parts empty, so there are {} clusters",
                                parts - clusters, parts, clusters));
  }
  return partition;
}

bool metis_can_index(EdgeId edges) {
  return std::cmp_less_equal(edges, std::numeric_limits<idx_t>::max());
}

void check_metis_can_index(EdgeId edges) {
  if (metis_can_index(edges)) return;
  throw InputError(
      "the graph has {} edges counting both directions, but this METIS has {}-bit indices and "
      "takes at most {}; use the partitioner `streaming`, or a METIS with IDXTYPEWIDTH=64",
      edges, IDXTYPEWIDTH, std::numeric_limits<idx_t>::max());
}

std::string metis_version() {
  return fmt::format("{}.{}.{} ({}-bit)", METIS_VER_MAJOR, METIS_VER_MINOR, METIS_VER_SUBMINOR,
                     IDXTYPEWIDTH);
}

}  // namespace hindsight
