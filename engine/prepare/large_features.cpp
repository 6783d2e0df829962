#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include <hindsight/core/error.h>
#include <hindsight/core/progress.h>
#include <hindsight/engine/prepare/large_features.h>
#include <hindsight/io/files/input_file.h>
#include <hindsight/io/source/feature_moments.h>

namespace hindsight {
namespace {

// In the column's true values, with its base added.
struct ColumnSummary {
  double mean = 0;
  double deviation = 0;
  double size = 0;          // The root of the mean square.
  double nonzero_size = 0;  // The same without the zeros.
  bool mostly_zero = false;

  // The second catches a column that is large only in a few rows.
  bool large() const { return size >= 10 || nonzero_size >= 100; }
};

ColumnSummary summary_of(const ColumnMoments& nonzeros, double base, int64_t rows) {
  const ColumnMoments all = nonzeros.among(static_cast<double>(rows));
  const auto size_of_values = [&](const ColumnMoments& values) {
    return std::hypot(base + values.mean, std::sqrt(values.squares / std::max(values.count, 1.0)));
  };
  return {.mean = base + all.mean,
          .deviation = std::sqrt(all.squares / std::max(all.count - 1, 1.0)),
          .size = size_of_values(all),
          .nonzero_size = size_of_values(nonzeros),
          .mostly_zero = base == 0 && 2 * nonzeros.count < all.count};
}

void decide_standardizing(TrainOptions& options, const std::vector<ColumnSummary>& columns,
                          const GraphSource& source) {
  if (options.standardize_features) return;
  const auto large = std::ranges::find_if(columns, &ColumnSummary::large);
  options.standardize_features = large != columns.end();
  if (large == columns.end()) return;
  const auto column = large - columns.begin();
  const auto names = source.column_names.find("feature-columns");
  const bool named = names != source.column_names.end() && names->second.size() == columns.size();
  options.reporter.notice(fmt::format(
      "feature {} is about {:.3g} in size, so {}; --no-standardize-features keeps them "
      "as they are",
      named ? fmt::format("'{}'", printable(names->second[column])) : std::to_string(column),
      large->nonzero_size,
      source.feature_entries ? "the sparse columns over 1 are scaled down"
                             : "each is given mean 0 and deviation 1"));
}

// Shifting a column of zeros would fill it, and its deviation would blow its few values up.
void add_column(const ColumnSummary& column, FeatureScale& scale) {
  const bool small = scale.sparse && column.nonzero_size <= 1;
  const bool centred = !scale.sparse || (!small && !column.mostly_zero);
  const auto divisor = static_cast<float>(centred ? column.deviation : column.nonzero_size);
  scale.means.push_back(centred ? column.mean : 0);
  scale.deviations.push_back(!small && std::isnormal(divisor) ? divisor : 1);
}

std::vector<ColumnMoments> measured_anew(const GraphSource& source, const OrderedDataset& dataset,
                                         const Reporter& reporter) {
  if (source.feature_width == 0) return {};
  MomentsTally tally(source.feature_width);
  Progress progress(reporter, "measuring features", source.num_nodes);
  const auto take = [&](std::span<const NodeId> nodes, const Features& rows) {
    tally.add(rows);
    progress.advance(std::ssize(nodes));
  };
  if (!source.feature_lookup) dataset.stored()->stream_features(take);
  for (NodeRange rows; source.feature_lookup && rows.end < source.num_nodes;) {
    rows = next_dense_piece(source.num_nodes, source.feature_width, rows.end);
    const std::vector<NodeId> nodes = ids_in(rows);
    take(nodes, source.feature_lookup(nodes));
  }
  progress.finish();
  return tally.finish();
}

}  // namespace

FeatureScale choose_feature_scale(TrainOptions& options, const GraphSource& source,
                                  const OrderedDataset& dataset) {
  if (options.resume && std::filesystem::exists(options.checkpoint)) {
    const TrainedGraph trained = read_trained_graph(options.checkpoint, options.storage.disk);
    if (!options.standardize_features)
      options.standardize_features = !trained.feature_scale.means.empty();
    // With other data, the run is refused before it reads a row.
    return trained.schema.feature_width == source.feature_width ? trained.feature_scale
                                                                : FeatureScale();
  }
  std::vector<ColumnMoments> moments = dataset.feature_moments();
  // A pass over all rows is too much to pay for the means alone, until some node needs them.
  if (moments.empty() && (options.standardize_features != false || !source.rowless.empty()))
    moments = measured_anew(source, dataset, options.reporter);

  const bool sparse = source.feature_entries.has_value();
  std::vector<ColumnSummary> columns;
  for (const ColumnMoments& column : moments) {
    const double base = source.feature_bases.empty() ? 0 : source.feature_bases[columns.size()];
    columns.push_back(summary_of(column, base, source.num_nodes - std::ssize(source.rowless)));
  }
  decide_standardizing(options, columns, source);
  FeatureScale scale{.sparse = sparse};
  for (const ColumnSummary& column : columns) {
    scale.stand_ins.push_back(sparse && column.mostly_zero ? 0 : column.mean);
    if (options.standardize_features == true) add_column(column, scale);
  }
  if (std::ranges::count(scale.stand_ins, 0.0) == source.feature_width) scale.stand_ins.clear();
  return scale;
}

}  // namespace hindsight
