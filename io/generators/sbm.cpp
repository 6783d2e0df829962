#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/core/graph.h>
#include <hindsight/core/parallel.h>
#include <hindsight/core/random.h>
#include <hindsight/io/generators.h>
#include <hindsight/io/labels/splits.h>

namespace hindsight {
namespace {

constexpr int64_t kDefaultBlockSize = 400;

template <typename T>
void require_between(std::string_view option, T value, std::type_identity_t<T> least,
                     std::type_identity_t<T> most) {
  if (value >= least && value <= most) return;
  throw InputError("sbm: {} must be from {} to {}, but is {}", option, least, most, value);
}

void check_sbm_options(const SbmOptions& options) {
  constexpr int64_t kWidest = 1 << 16;
  require_between("nodes", options.nodes, 2, 2'000'000'000);
  require_between("blocks", options.blocks, 0, options.nodes);
  require_between("degree", options.degree, 0, static_cast<double>(options.nodes - 1));
  require_between("cut", options.cut, 0, 1);
  require_between("features", options.features, 1, kWidest);
  require_between("classes", options.classes, 2, kWidest);
  require_between("signal", options.signal, 0, 1e6);
  require_between("label_noise", options.label_noise, 0, 1);
  if (options.tail != 0 && !(options.tail > 1)) {
    throw InputError("sbm: tail must be above 1, or 0 for equal weights, but is {}", options.tail);
  }
}

// A hash set of undirected edges in one flat array, which then serves as the edge list.
class PairSet {
 public:
  explicit PairSet(int64_t capacity) : slots_((capacity * 3 / 2) + 1) {}

  // Whether the pair is new. It must not be a loop, so that no pair is coded as 0.
  bool insert(NodeId a, NodeId b) {
    const uint64_t pair =
        (static_cast<uint64_t>(std::min(a, b)) << 32U) | static_cast<uint64_t>(std::max(a, b));
    size_t slot = scramble(pair) % slots_.size();
    while (slots_[slot] != 0 && slots_[slot] != pair)
      slot = slot + 1 < slots_.size() ? slot + 1 : 0;
    return std::exchange(slots_[slot], pair) == 0;
  }

  Graph to_graph(NodeId num_nodes) const {
    return build_graph(num_nodes, [&](const auto& take) {
      constexpr size_t kChunkSlots = 1 << 14;
      for (size_t first = 0; first < slots_.size(); first += kChunkSlots) {
        std::vector<NodeId> lower;
        std::vector<NodeId> higher;
        for (size_t slot = first; slot < std::min(first + kChunkSlots, slots_.size()); ++slot) {
          if (slots_[slot] == 0) continue;
          lower.push_back(static_cast<NodeId>(slots_[slot] >> 32U));
          higher.push_back(static_cast<NodeId>(slots_[slot]));
        }
        take(EdgeChunk{.sources = lower, .targets = higher});
        take(EdgeChunk{.sources = higher, .targets = lower});
      }
    });
  }

 private:
  std::vector<uint64_t> slots_;
};

// Each node holds stubs in proportion to its weight, and a block's stubs are one range. A uniform
// draw from a range is therefore a weighted draw of a node, in constant time.
struct BlockModel {
  BlockModel(const SbmOptions& options, Random random) : block_of(options.nodes) {
    constexpr double kStubsPerWeight = 4;
    const double heaviest = std::sqrt(static_cast<double>(options.nodes));
    const int64_t blocks = options.blocks > 0
                               ? options.blocks
                               : std::max<int64_t>(2, options.nodes / kDefaultBlockSize);
    std::vector<NodeId> shuffled(options.nodes);
    std::iota(shuffled.begin(), shuffled.end(), 0);
    random.shuffle(shuffled);
    for (int32_t block = 0; block < blocks; ++block) {
      const int64_t begin = block * options.nodes / blocks;
      const int64_t size = ((block + 1) * options.nodes / blocks) - begin;
      for (const NodeId node : std::span(shuffled).subspan(begin, size)) {
        const double weight =
            options.tail == 0 ? 1 : std::pow(1 - random.uniform(), -1 / options.tail);
        stubs.insert(stubs.end(), std::lround(kStubsPerWeight * std::min(weight, heaviest)), node);
        block_of[node] = block;
      }
      stub_offsets.push_back(std::ssize(stubs));
      pairs_inside += size * (size - 1) / 2;
    }
  }

  NodeId draw_node(Random& random) const { return stubs[random.below(std::ssize(stubs))]; }
  NodeId draw_node_in(int32_t block, Random& random) const {
    return stubs[stub_offsets[block] + random.below(stub_offsets[block + 1] - stub_offsets[block])];
  }

  std::vector<int32_t> block_of;
  std::vector<NodeId> stubs;
  std::vector<int64_t> stub_offsets = {0};
  int64_t pairs_inside = 0;
};

// Loops and repeats are drawn again, so the degree and the cut come out exact. That stays cheap
// while at least half of the pairs are free.
Graph draw_sbm_graph(const SbmOptions& options, const BlockModel& model, Random random) {
  const int64_t edges = std::llround(options.degree * static_cast<double>(options.nodes) / 2);
  const int64_t across = std::llround(options.cut * static_cast<double>(edges));
  const int64_t inside = edges - across;
  const int64_t pairs_across = (options.nodes * (options.nodes - 1) / 2) - model.pairs_inside;
  if (inside > model.pairs_inside / 2) {
    throw InputError(
        "sbm: {} edges inside blocks are over half of the {} pairs there; use fewer blocks, more "
        "nodes or a lower degree",
        inside, model.pairs_inside);
  }
  if (across > pairs_across / 2) {
    throw InputError(
        "sbm: {} edges between blocks are over half of the {} pairs there; use more blocks or a "
        "lower cut",
        across, pairs_across);
  }
  PairSet pairs(edges);
  for (int64_t drawn = 0; drawn < inside;) {
    const NodeId a = model.draw_node(random);
    const NodeId b = model.draw_node_in(model.block_of[a], random);
    if (a != b && pairs.insert(a, b)) ++drawn;
  }
  for (int64_t drawn = 0; drawn < across;) {
    const NodeId a = model.draw_node(random);
    const NodeId b = model.draw_node(random);
    if (model.block_of[a] != model.block_of[b] && pairs.insert(a, b)) ++drawn;
  }
  return pairs.to_graph(static_cast<NodeId>(options.nodes));
}

Labels draw_sbm_labels(const SbmOptions& options, const BlockModel& model, Random random) {
  Labels labels{.num_classes = options.classes};
  for (const int32_t block : model.block_of) {
    const bool noisy = random.uniform() < options.label_noise;
    labels.values.push_back(
        static_cast<int32_t>(noisy ? random.below(options.classes) : block % options.classes));
  }
  return labels;
}

Features draw_sbm_features(const SbmOptions& options, const Labels& labels, RandomKey key) {
  const int64_t width = options.features;
  std::vector<double> centers(options.classes * width);
  Random center_random(key.with("centers"));
  for (double& coordinate : centers) coordinate = options.signal * center_random.normal();

  Features features{.width = width, .values = std::vector<float>(options.nodes * width)};
  const RandomKey noise_key = key.with("noise");
  parallel_for(options.nodes, 1024, [&](int64_t begin, int64_t end) {
    for (int64_t node = begin; node < end; ++node) {
      Random random(noise_key.with(node));
      for (int64_t column = 0; column < width; ++column) {
        features.values[(node * width) + column] =
            static_cast<float>(centers[(labels.values[node] * width) + column] + random.normal());
      }
    }
  });
  return features;
}

}  // namespace

Dataset generate_sbm(const SbmOptions& options) {
  check_sbm_options(options);
  const RandomKey key = RandomKey(options.seed).with("sbm");
  const BlockModel model(options, Random(key.with("blocks")));
  Dataset data{.name = "sbm",
               .graph = draw_sbm_graph(options, model, Random(key.with("edges"))),
               .labels = draw_sbm_labels(options, model, Random(key.with("labels")))};
  data.features = draw_sbm_features(options, data.labels, key);
  data.splits = draw_splits(data, options.seed);
  return data;
}

}  // namespace hindsight
