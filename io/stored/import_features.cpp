#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include <hindsight/core/error.h>
#include <hindsight/io/rows/row_codec.h>
#include <hindsight/io/source/source_checks.h>
#include <hindsight/io/stored/edge_sorter.h>
#include <hindsight/io/stored/import_features.h>
#include <hindsight/io/stored/row_sorter.h>
#include <hindsight/io/stored/stored_matrix.h>
#include <hindsight/io/stored/stored_parts.h>

namespace hindsight {
namespace {

// The least magnitude that `type` rounds to infinity.
float overflow_size(RowType type) {
  if (type == RowType::kFp16) return 65520.0F;
  return type == RowType::kBf16 ? 0x1.ffp127F : std::numeric_limits<float>::infinity();
}

void check_feature_sizes(const std::string& name, std::span<const NodeId> nodes,
                         const Features& rows, RowType type) {
  const auto fits = [limit = overflow_size(type)](float value) { return std::abs(value) < limit; };
  // Counting, unlike searching, is vectorised.
  if (std::ranges::count_if(rows.values, fits) == std::ssize(rows.values)) return;
  validate_rows(name, nodes, rows);
  const int64_t entry = std::ranges::find_if_not(rows.values, fits) - rows.values.begin();
  const int64_t row = rows.sparse()
                          ? std::ranges::upper_bound(rows.offsets, entry) - rows.offsets.begin() - 1
                          : entry / rows.width;
  throw InputError(
      "{}: node {} has {} in feature column {}, which is too large for {}; scale the features, or "
      "store them as {}",
      name, nodes[row], rows.values[entry],
      rows.sparse() ? rows.columns[entry] : entry % rows.width,
      type == RowType::kFp16 ? "fp16" : "bf16", type == RowType::kFp16 ? "bf16 or fp32" : "fp32");
}

void write_dense_features(const GraphSource& source, std::span<const NodeId> new_id, RowType type,
                          ImportStep& step, MomentsTally* tally) {
  const int64_t width = source.feature_width;
  std::vector<std::byte> encoded(row_bytes(type, width));
  RowSorter sorter(source.num_nodes, std::ssize(encoded), step.memory, step.disk, step.pulse());
  stream_checked_features(source, type, [&](std::span<const NodeId> nodes, const Features& rows) {
    for (int64_t row = 0; row < std::ssize(nodes); ++row) {
      encode_row(type, std::span(rows.values).subspan(row * width, width), encoded.data());
      sorter.add(new_id[nodes[row]], encoded);
    }
    step.progress.advance(std::ssize(rows.values));
  });
  ArrayWriter writer(step.make_array(kDenseFeaturesFile));
  std::vector<float> decoded(width);
  sorter.drain([&](int64_t, std::span<const std::byte> rows) {
    for (size_t at = 0; tally != nullptr && at < rows.size(); at += encoded.size()) {
      decode_row(type, &rows[at], decoded);
      tally->add_row(decoded);
    }
    writer.append(rows);
    step.progress.advance(std::ssize(rows) / row_bytes(type, 1));
  });
  writer.finish();
}

MatrixShape sparse_feature_shape(const GraphSource& source) {
  return {.rows = source.num_nodes,
          .columns = source.feature_width,
          .entries = source.feature_entries.value_or(0),
          .valued = true};
}

void write_sparse_features(const GraphSource& source, std::span<const NodeId> new_id, RowType type,
                           ImportStep& step, MomentsTally* tally) {
  const MatrixShape shape = sparse_feature_shape(source);
  const auto sorter = EdgeSorter::make(shape, step.memory, step.disk, step.pulse());
  std::vector<NodeId> entry_rows;
  stream_checked_features(source, type, [&](std::span<const NodeId> nodes, const Features& rows) {
    entry_rows.clear();
    for (size_t row = 0; row < nodes.size(); ++row) {
      entry_rows.resize(rows.offsets[row + 1], new_id[nodes[row]]);
    }
    sorter->add({.sources = rows.columns, .targets = entry_rows, .weights = rows.values});
    step.progress.advance(std::ssize(rows.values));
  });
  MatrixWriter writer({.shape = shape,
                       .offsets = step.make_array(kFeatureOffsetsFile),
                       .columns = step.make_array(kFeatureColumnsFile),
                       .values = step.make_array(kFeatureValuesFile),
                       .value_type = type});
  sorter->drain([&](const EdgeChunk& entries) {
    if (tally != nullptr) tally->add_entries(entries.sources, entries.weights);
    writer.add(entries);
    step.progress.advance(std::ssize(entries.sources));
  });
  writer.finish();
}

}  // namespace

void stream_checked_features(const GraphSource& source, RowType type, const TakeFeatures& take) {
  const auto changed = [&] {
    return InputError("{}: the features changed while they were being read", source.name);
  };
  std::vector<bool> seen(source.num_nodes);
  int64_t rows_left = source.num_nodes;
  int64_t values_left = source.feature_entries.value_or(source.num_nodes * source.feature_width);
  source.features([&](std::span<const NodeId> nodes, const Features& rows) {
    rows_left -= std::ssize(nodes);
    values_left -= std::ssize(rows.values);
    if (values_left < 0 || rows.width != source.feature_width ||
        rows.sparse() != source.feature_entries.has_value()) {
      throw changed();
    }
    validate_row_layout(source.name, nodes, rows);
    for (const NodeId node : nodes) {
      if (node < 0 || node >= source.num_nodes || seen[node]) throw changed();
      seen[node] = true;
    }
    check_feature_sizes(source.name, nodes, rows, type);
    take(nodes, rows);
  });
  if (rows_left != 0 || values_left != 0) throw changed();
}

void write_sorted_features(const GraphSource& source, std::span<const NodeId> new_id, RowType type,
                           ImportStep step) {
  // The rows are measured in their new order, which is the same whatever order they came in.
  MomentsTally tally(measured_columns(source));
  MomentsTally* const measuring = measured_columns(source) > 0 ? &tally : nullptr;
  if (source.imported_feature_width() > 0 && source.feature_entries) {
    write_sparse_features(source, new_id, type, step, measuring);
  } else if (source.imported_feature_width() > 0) {
    write_dense_features(source, new_id, type, step, measuring);
  }
  if (measuring != nullptr) {
    ArrayWriter writer(step.make_array(kFeatureMomentsFile));
    writer.append_values(tally.finish());
    writer.finish();
  }
  step.progress.finish();
}

int64_t measured_columns(const GraphSource& source) {
  constexpr int64_t kMostColumns = 1 << 16;
  return source.imported_feature_width() <= kMostColumns ? source.imported_feature_width() : 0;
}

SortNeeds feature_sort_needs(const GraphSource& source, RowType type, int64_t memory) {
  if (source.imported_feature_width() == 0) return {};
  if (source.feature_entries) return EdgeSorter::needs(sparse_feature_shape(source), memory);
  return RowSorter::needs(source.num_nodes, row_bytes(type, source.feature_width), memory);
}

}  // namespace hindsight
