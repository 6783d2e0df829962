#include <algorithm>
#include <utility>

#include <hindsight/core/halo_sampling.h>

namespace hindsight {

BatchNodes with_sampled_halo(BatchNodes batch, double rate, RandomKey key) {
  std::erase_if(batch.halo, [&](NodeId node) { return Random(key.with(node)).uniform() >= rate; });
  return batch;
}

Adjacency with_halo(Adjacency edges, std::span<const NodeId> all, std::span<const NodeId> kept,
                    float scale) {
  std::vector<NodeId> new_column(all.size(), -1);
  NodeId next = 0;
  for (size_t column = 0; column < all.size() && next < std::ssize(kept); ++column) {
    if (all[column] == kept[next]) new_column[column] = next++;
  }
  const Csr outer = std::exchange(edges.outer, {.num_columns = std::ssize(kept)});
  const std::vector<float> attributes = std::exchange(edges.attributes.values, {});
  const auto keep_attributes = [&, width = edges.attributes.width](EdgeId first, EdgeId count) {
    std::copy_n(attributes.begin() + (first * width), count * width,
                std::back_inserter(edges.attributes.values));
  };
  for (int64_t row = 0; row < outer.num_rows(); ++row) {
    keep_attributes(edges.inner.offsets[row] + outer.offsets[row], edges.inner.row_size(row));
    for (EdgeId e = outer.offsets[row]; e < outer.offsets[row + 1]; ++e) {
      if (new_column[outer.columns[e]] < 0) continue;
      edges.outer.columns.push_back(new_column[outer.columns[e]]);
      if (!outer.values.empty()) edges.outer.values.push_back(outer.values[e] * scale);
      keep_attributes(edges.inner.offsets[row + 1] + e, 1);
    }
    edges.outer.offsets.push_back(std::ssize(edges.outer.columns));
  }
  return edges;
}

}  // namespace hindsight
