#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <functional>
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
#include <hindsight/core/timers.h>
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

// Runs `call(options, cut, part_of)`, which returns METIS's status, and checks what it gives.
std::vector<int32_t> call_metis(NodeId nodes, EdgeId edges, int32_t parts, uint64_t seed,
                                const std::function<int(idx_t*, idx_t*, idx_t*)>& call) {
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = static_cast<idx_t>(RandomKey(seed).with("metis").bits() >> 33U);
  std::vector<idx_t> part_of(nodes, -1);
  idx_t cut = 0;

  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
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

// Some nodes that are still to be cut, into the parts from `first_part` on.
struct Piece {
  CoarseGraph graph;
  std::vector<NodeId> ids;  // In the whole graph.
  int32_t first_part = 0;
  int32_t parts = 1;
};

struct Halves {
  std::vector<NodeId> nodes;  // The first half, then the second.
  int64_t border = 0;
};

Halves halve(const CoarseGraph& graph, int32_t parts, int32_t most_weight, RandomKey key) {
  Halves halves{.nodes = std::vector<NodeId>(graph.num_nodes())};
  std::iota(halves.nodes.begin(), halves.nodes.end(), 0);
  const int32_t first_parts = parts / 2;
  const double share = static_cast<double>(first_parts) / parts;
  const double weight = std::reduce(graph.node_weights.begin(), graph.node_weights.end());

  if (graph.neighbors.empty() || graph.num_nodes() == parts) {
    for (double taken = 0; taken + (graph.node_weights[halves.border] / 2.0) < share * weight;) {
      taken += graph.node_weights[halves.border++];
    }
  } else {
    // The room that is left is shared equally among the halvings to come.
    const double room = static_cast<double>(most_weight) * parts / weight;
    const double tolerance = std::max(1.001, std::pow(room, 1 / std::ceil(std::log2(parts))));
    const std::vector<int32_t> side = metis_halves(graph, share, tolerance, key.bits());
    const auto second =
        std::ranges::stable_partition(halves.nodes, [&](NodeId node) { return side[node] == 0; });
    halves.border = second.begin() - halves.nodes.begin();
  }
  halves.border =
      std::clamp<int64_t>(halves.border, first_parts, graph.num_nodes() - (parts - first_parts));
  return halves;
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

std::vector<int32_t> bisect_recursively(const CoarseGraph& graph, int32_t parts,
                                        int32_t most_weight, RandomKey key,
                                        const Reporter& reporter) {
  std::vector<int32_t> part_of(graph.num_nodes());
  std::vector<Piece> waiting;
  const auto split = [&](const CoarseGraph& whole, std::span<const NodeId> ids, int32_t first,
                         int32_t count) {
    const Halves halves = halve(whole, count, most_weight, key.with(first).with(count));
    const auto put_aside = [&](std::span<const NodeId> nodes, int32_t from, int32_t share) {
      Piece piece{.graph = induced_subgraph(whole, nodes), .first_part = from, .parts = share};
      for (const NodeId node : nodes) piece.ids.push_back(ids.empty() ? node : ids[node]);
      waiting.push_back(std::move(piece));
    };
    const std::span<const NodeId> nodes = halves.nodes;
    put_aside(nodes.subspan(halves.border), first + (count / 2), count - (count / 2));
    put_aside(nodes.first(halves.border), first, count / 2);
  };

  // METIS is called once for each part, too often to start a child for every call.
  const auto cut_for_a_while = [&] {
    for (const Stopwatch watch; !waiting.empty() && watch.seconds() < 0.2;) {
      const Piece piece = std::move(waiting.back());
      waiting.pop_back();
      if (piece.parts > 1) {
        split(piece.graph, piece.ids, piece.first_part, piece.parts);
      } else {
        for (const NodeId node : piece.ids) part_of[node] = piece.first_part;
      }
    }
  };

  constexpr std::string_view kTask = "cutting the coarse graph";
  if (parts > 1) split(graph, {}, 0, parts);
  while (!waiting.empty()) {
    reporter.progress(kTask, waiting.back().first_part, parts);
    run_with_own_signal_handlers(cut_for_a_while);
  }
  reporter.progress(kTask, parts, parts);
  return part_of;
}

}  // namespace hindsight
