#include <algorithm>
#include <cmath>
#include <numeric>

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
};

}  // namespace

FeatureScale measure_feature_scale(const FeatureSource& features, NodeId nodes,
                                   const Reporter& reporter) {
  const int64_t width = features.width();
  const int64_t rows_at_once = std::max<int64_t>((1 << 18) / std::max<int64_t>(width, 1), 1);
  std::vector<ColumnMoments> columns(width);
  for (NodeId done = 0; done < nodes && width > 0;) {
    const auto ids =
        std::make_shared<std::vector<NodeId>>(std::min<int64_t>(rows_at_once, nodes - done));
    std::iota(ids->begin(), ids->end(), done);
    const at::Tensor rows = features.fetch(ids)().peek().contiguous();
    const auto* value = rows.const_data_ptr<float>();
    for (const NodeId node : *ids) {
      for (ColumnMoments& column : columns) column.add(*value++, node + 1.0);
    }
    done = ids->back() + 1;
    reporter.progress("measuring features", done, nodes);
  }

  FeatureScale scale;
  for (const ColumnMoments& column : columns) {
    const auto deviation = static_cast<float>(std::sqrt(column.squares / std::max(nodes - 1, 1)));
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
