#pragma once

#include <vector>

#include <hindsight/core/batching.h>
#include <hindsight/core/random.h>
#include <hindsight/kernels/device/cutting.h>

namespace hindsight::device {

/// Consecutive samples of one pass, which are drawn together.
struct SampleRequest {
  static constexpr int64_t kMostSamples = 64;
  /// The most that drawing holds for each edge of all the samples, beside weights and attributes.
  static constexpr int64_t kBytesPerEdge = 160;

  /// On the device, and rising: the seed `v` of sample `s` as `s * nodes + v`.
  at::Tensor seeds;
  int64_t count = 0;
  RandomKey draws;
  int64_t first = 0;  ///< Sample `s` has the key `draws.with(first + s)`.
  SamplingOptions options;
  bool loops = false;
  int64_t largest_degree = 0;
};

/// What NeighborSampler::sample makes, for samples that are not induced. Only the device learns how
/// large they are, so it reads back twice for each hop, however many samples there are.
std::vector<SampleArrays> draw_samples(const GraphArrays& graph, const SampleRequest& request);

}  // namespace hindsight::device
