#include <algorithm>
#include <cmath>

#include <hindsight/core/parallel.h>
#include <hindsight/io/source/feature_rows.h>

namespace hindsight {
namespace {

// Below this width the form makes little difference, so features stay as they come.
constexpr int64_t kNarrowest = 64;

int64_t feature_row_count(const Features& features) {
  if (features.sparse()) return std::ssize(features.offsets) - 1;
  return features.width == 0 ? 0 : std::ssize(features.values) / features.width;
}

int64_t feature_row_start(const Features& features, int64_t row) {
  return features.sparse() ? features.offsets[row] : row * features.width;
}

}  // namespace

void copy_row(const Features& features, NodeId node, std::span<float> out) {
  if (!features.sparse()) {
    std::copy_n(features.values.begin() + (node * features.width), features.width, out.begin());
    return;
  }
  std::ranges::fill(out, 0.0F);
  for (EdgeId entry = features.offsets[node]; entry < features.offsets[node + 1]; ++entry) {
    out[features.columns[entry]] = features.values[entry];
  }
}

void stream_rows(const Features& all, NodeId num_nodes, const TakeFeatures& take) {
  if (all.width == 0) return;
  for (NodeRange rows; rows.end < num_nodes;) {
    rows = all.sparse() ? next_sparse_piece(all.offsets, rows.end)
                        : next_dense_piece(num_nodes, all.width, rows.end);
    const std::vector<NodeId> ids = ids_in(rows);
    const auto start = [&](NodeId row) { return all.values.begin() + (row * all.width); };
    take(ids, all.sparse()
                  ? sparse_rows_of(all, ids)
                  : Features{.width = all.width, .values = {start(rows.begin), start(rows.end)}});
  }
}

int64_t most_sparse_entries(int64_t rows, int64_t width) {
  return width < kNarrowest ? -1 : rows * width / 10;
}

bool better_dense(int64_t rows, int64_t width, int64_t entries) {
  return width >= kNarrowest && entries > rows * width / 4;
}

Features to_sparse(const Features& dense) {
  Features sparse{.width = dense.width, .offsets = {0}};
  for (int64_t row = 0; row < feature_row_count(dense); ++row) {
    for (int32_t column = 0; column < dense.width; ++column) {
      const float value = dense.values[(row * dense.width) + column];
      if (value == 0) continue;
      sparse.values.push_back(value);
      sparse.columns.push_back(column);
    }
    sparse.offsets.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

Features to_dense(const Features& sparse, NodeRange rows) {
  const int64_t width = sparse.width;
  Features dense{.width = width, .values = std::vector<float>(rows.size() * width)};
  for (NodeId row = rows.begin; row < rows.end; ++row) {
    copy_row(sparse, row, std::span(dense.values).subspan((row - rows.begin) * width, width));
  }
  return dense;
}

Features in_faster_form(Features features) {
  const int64_t rows = feature_row_count(features);
  const int64_t stored = std::ssize(features.values);
  if (features.sparse()) {
    if (!better_dense(rows, features.width, stored)) return features;
    return to_dense(features, {0, static_cast<NodeId>(rows)});
  }
  const int64_t most = most_sparse_entries(rows, features.width);
  if (most < 0 || stored - std::ranges::count(features.values, 0.0F) > most) return features;
  return to_sparse(features);
}

void normalize_rows(Features& features) {
  for (int64_t row = 0; row < feature_row_count(features); ++row) {
    const std::span values(features.values.begin() + feature_row_start(features, row),
                           features.values.begin() + feature_row_start(features, row + 1));
    double sum = 0;
    for (const float value : values) sum += std::abs(value);
    if (sum == 0 || !std::isfinite(sum)) continue;
    for (float& value : values) value = static_cast<float>(value / sum);
  }
}

Features sparse_rows_of(const Features& all, std::span<const NodeId> nodes) {
  Features rows{.width = all.width, .offsets = {0}};
  for (const NodeId node : nodes)
    rows.offsets.push_back(rows.offsets.back() + all.offsets[node + 1] - all.offsets[node]);
  rows.columns.resize(rows.offsets.back());
  rows.values.resize(rows.offsets.back());
  parallel_for_rows(rows.offsets, 1 << 15, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      const EdgeId from = all.offsets[nodes[row]];
      const EdgeId to = rows.offsets[row];
      const EdgeId count = rows.offsets[row + 1] - to;
      std::copy_n(all.columns.begin() + from, count, rows.columns.begin() + to);
      std::copy_n(all.values.begin() + from, count, rows.values.begin() + to);
    }
  });
  return rows;
}

}  // namespace hindsight
