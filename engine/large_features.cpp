#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <hindsight/engine/large_features.h>
#include <hindsight/io/disk/block_file.h>
#include <hindsight/io/rows/row_codec.h>

namespace hindsight {
namespace {

using UserId = std::function<NodeId(NodeId node)>;
using ReadRows = std::function<std::vector<float>(const std::vector<NodeId>& nodes)>;

// Makes the choice where it needs no rows. `width` is that of the dense features, or 0.
bool choose_without_rows(TrainOptions& options, int64_t width) {
  if (!options.standardize_features && width == 0) options.standardize_features = false;
  return options.standardize_features.has_value();
}

void choose_from_rows(TrainOptions& options, NodeId num_nodes, int64_t width, const UserId& user_id,
                      const ReadRows& read) {
  constexpr double kLarge = 10;
  // Chosen by the user's ids, so that the cut has no say. The stride is odd, since tables often
  // alternate between two kinds of row.
  const int64_t most = std::clamp<int64_t>((1 << 18) / width, 1, 256);
  const int64_t stride = ((num_nodes + most - 1) / most) | 1;
  std::vector<NodeId> nodes;
  for (NodeId node = 0; node < num_nodes; ++node) {
    if (user_id(node) % stride == 0) nodes.push_back(node);
  }
  const std::vector<float> values = read(nodes);
  std::vector<double> sums(width);
  for (size_t i = 0; i < values.size(); ++i) sums[i % width] += std::abs(values[i]);
  const double largest = std::ranges::max(sums) / static_cast<double>(nodes.size());
  options.standardize_features = largest >= kLarge;
  if (largest < kLarge) return;
  options.reporter.notice(
      fmt::format("a feature is about {:.3g} in size, so each is given mean 0 and deviation 1; "
                  "--no-standardize-features keeps them as they are",
                  largest));
}

std::vector<float> stored_rows(const StoredDataset& stored, const std::vector<NodeId>& nodes) {
  const DatasetFacts& facts = stored.facts();
  const int64_t width = facts.feature_width;
  const int64_t bytes = row_bytes(facts.feature_type, width);
  std::vector<Extent> extents;
  extents.reserve(nodes.size());
  for (const NodeId node : nodes) extents.push_back({node * bytes, bytes});
  std::vector<float> values(nodes.size() * width);
  stored.dense_features()->read(extents, [&](size_t row, std::span<const std::byte> encoded) {
    decode_row(facts.feature_type, encoded.data(), std::span(values).subspan(row * width, width));
  });
  return values;
}

}  // namespace

void choose_standardizing(TrainOptions& options, const Dataset& permuted) {
  const Features& x = permuted.features;
  if (choose_without_rows(options, x.sparse() ? 0 : x.width)) return;
  const auto user_id = [&](NodeId node) { return permuted.user_id(node); };
  const auto read = [&](const std::vector<NodeId>& nodes) {
    std::vector<float> values;
    for (const NodeId node : nodes) {
      const auto row = x.values.begin() + (node * x.width);
      values.insert(values.end(), row, row + x.width);
    }
    return values;
  };
  choose_from_rows(options, permuted.num_nodes(), x.width, user_id, read);
}

void choose_standardizing(TrainOptions& options, const GraphSource& source,
                          const StoredDataset& stored) {
  const bool dense = source.feature_lookup || stored.dense_features();
  if (choose_without_rows(options, dense ? source.feature_width : 0)) return;
  const std::vector<NodeId> user_ids = stored.user_ids();
  const auto user_id = [&](NodeId node) { return user_ids[node]; };
  const auto read = [&](std::vector<NodeId> nodes) {
    if (!source.feature_lookup) return stored_rows(stored, nodes);
    for (NodeId& node : nodes) node = user_id(node);
    return source.feature_lookup(nodes).values;
  };
  choose_from_rows(options, source.num_nodes, source.feature_width, user_id, read);
}

}  // namespace hindsight
