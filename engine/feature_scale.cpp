#include <algorithm>
#include <cmath>

#include <ATen/ops/tensor.h>

#include <hindsight/engine/feature_scale.h>

namespace hindsight {
namespace {

class ScaledFeatures final : public FeatureSource {
 public:
  ScaledFeatures(std::shared_ptr<const FeatureSource> plain,
                 std::shared_ptr<const FeatureScale> scale)
      : plain_(std::move(plain)), scale_(std::move(scale)) {}

  int64_t width() const override { return plain_->width(); }
  void expect(const std::shared_ptr<const ReadSchedule>& halos) const override {
    plain_->expect(halos);
  }
  CacheCounts cache_counts() const override { return plain_->cache_counts(); }

  std::function<Rows()> fetch(Rows::Ids ids) const override {
    return [scale = scale_, finish = plain_->fetch(std::move(ids))]() -> Rows {
      Rows rows = finish();
      if (scale->means.empty()) return rows;
      // The engine's sources hand out a tensor that is the batch's alone.
      return rows.tensor().sub_(at::tensor(scale->means)).div_(at::tensor(scale->deviations));
    };
  }

 private:
  std::shared_ptr<const FeatureSource> plain_;
  std::shared_ptr<const FeatureScale> scale_;
};

// Welford's method, which does not cancel when the mean dwarfs the spread.
struct ColumnMoments {
  double mean = 0;
  double squares = 0;

  void add(double value, double count) {
    const double step = value - mean;
    mean += step / count;
    squares += step * (value - mean);
  }
  // Chan's, for a part that brings the count up to `count`.
  void add(const ColumnMoments& part, double part_count, double count) {
    const double step = part.mean - mean;
    mean += step * (part_count / count);
    squares += part.squares + (step * step * (count - part_count) * (part_count / count));
  }
};

std::vector<ColumnMoments> over_all_ranks(const std::vector<ColumnMoments>& own,
                                          const Shard& nodes) {
  const std::vector<ColumnMoments> parts = nodes.ranks().gather(own).values;
  std::vector<ColumnMoments> columns(own.size());
  auto part = parts.begin();
  double count = 0;
  for (const NodeId rows : nodes.ranks().gather(std::vector{nodes.own_rows()}).values) {
    count += rows;
    for (ColumnMoments& column : columns) column.add(*part++, rows, std::max(count, 1.0));
  }
  return columns;
}

}  // namespace

FeatureScale measure_feature_scale(const FeatureSource& features, const Shard& nodes,
                                   const Reporter& reporter) {
  const int64_t width = features.width();
  const int64_t rows_at_once = std::max<int64_t>((1 << 18) / std::max<int64_t>(width, 1), 1);
  std::vector<ColumnMoments> columns(width);
  for (NodeRange range; range.end < nodes.rows() && width > 0;) {
    range = {range.end,
             static_cast<NodeId>(std::min<int64_t>(range.end + rows_at_once, nodes.rows()))};
    const auto ids = std::make_shared<const std::vector<NodeId>>(nodes.own_within(range));
    const at::Tensor rows = features.fetch(ids)().peek().contiguous();
    const auto* value = rows.const_data_ptr<float>();
    for (const NodeId node : *ids) {
      for (ColumnMoments& column : columns) column.add(*value++, nodes.place_of(node) + 1.0);
    }
    reporter.progress("measuring features", range.end, nodes.rows());
  }

  FeatureScale scale;
  for (const ColumnMoments& column : over_all_ranks(columns, nodes)) {
    const auto deviation =
        static_cast<float>(std::sqrt(column.squares / std::max(nodes.rows() - 1, 1)));
    scale.means.push_back(static_cast<float>(column.mean));
    scale.deviations.push_back(std::isnormal(deviation) ? deviation : 1);
  }
  return scale;
}

std::shared_ptr<const FeatureSource> scaled_features(std::shared_ptr<const FeatureSource> features,
                                                     std::shared_ptr<const FeatureScale> scale) {
  return std::make_shared<ScaledFeatures>(std::move(features), std::move(scale));
}

}  // namespace hindsight
