#include <cmath>

#include <hindsight/core/adjacency.h>
#include <hindsight/core/error.h>
#include <hindsight/core/timers.h>
#include <hindsight/kernels/noise.h>
#include <hindsight/kernels/random_bits.h>
#include <hindsight/kernels/subgraph_blocks.h>

namespace hindsight {
namespace {

// Copies the surviving edges of one row after another.
class EdgeSieve {
 public:
  EdgeSieve(const Adjacency& all, float probability, RandomKey key)
      : all_(&all),
        threshold_(probability < 1 ? dropout_threshold(probability) : uint64_t{1} << 32U),
        scale_(dropout_scale(probability)),
        key_(key),
        kept_{.inner = {.num_columns = all.inner.num_columns},
              .outer = {.num_columns = all.outer.num_columns},
              .distinct = all.distinct,
              .attributes = {.width = all.attributes.width},
              .mean_log_degree = all.mean_log_degree,
              .sum_scales = all.sum_scales} {}

  Adjacency run() && {
    for (int64_t row = 0; row < all_->inner.num_rows(); ++row) {
      sift(all_->inner, row, /*loop=*/row, kept_.inner);
      sift(all_->outer, row, /*loop=*/-1, kept_.outer);
    }
    return std::move(kept_);
  }

 private:
  void sift(const Csr& from, int64_t row, int64_t loop, Csr& to) {
    const int64_t width = all_->attributes.width;
    for (EdgeId e = from.offsets[row]; e < from.offsets[row + 1]; ++e, ++place_) {
      const bool is_loop = from.columns[e] == loop;
      if (!is_loop && (key_.with(place_).bits() >> 32U) < threshold_) continue;
      to.columns.push_back(from.columns[e]);
      if (!from.values.empty()) to.values.push_back(from.values[e] * (is_loop ? 1 : scale_));
      const auto attributes = all_->attributes.values.begin() + (place_ * width);
      kept_.attributes.values.insert(kept_.attributes.values.end(), attributes, attributes + width);
    }
    to.offsets.push_back(std::ssize(to.columns));
  }

  const Adjacency* all_;
  uint64_t threshold_;
  float scale_;
  RandomKey key_;
  Adjacency kept_;
  EdgeId place_ = 0;  // Of the next edge, in the order of Subgraph::sources().
};

}  // namespace

Subgraph drop_edges(const Subgraph& graph, double probability, RandomKey key) {
  if (std::isnan(probability) || probability < 0 || probability > 1) {
    throw InputError("drop_edges: the probability must be from 0 to 1, got {}", probability);
  }
  if (probability == 0) return graph;
  const PhaseTimer timer(Phase::kAggregation);
  return graph.blocks().with_edges(
      EdgeSieve(graph.blocks().adjacency(), static_cast<float>(probability), key).run());
}

}  // namespace hindsight
