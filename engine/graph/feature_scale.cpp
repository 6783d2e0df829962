#include <algorithm>
#include <utility>

#include <ATen/ops/tensor.h>

#include <hindsight/core/csr.h>
#include <hindsight/engine/graph/feature_stores.h>
#include <hindsight/io/rows/read_schedule.h>
#include <hindsight/kernels/row_form.h>

namespace hindsight {
namespace {

// Takes a graph's stored rows to the model's.
class RowScaler {
 public:
  RowScaler(int64_t width, const FeatureScale& scale, std::span<const double> bases)
      : scales_(!scale.means.empty() || !bases.empty()), densifies_(scale.densifies()) {
    const auto entry = [](const auto& values, int64_t column, double otherwise) -> double {
      return values.empty() ? otherwise : values[column];
    };
    for (int32_t column = 0; column < width; ++column) {
      // In double, since a base and a mean may be large and close.
      const double mean = entry(scale.means, column, 0);
      const double deviation = entry(scale.deviations, column, 1);
      shifts_.push_back(static_cast<float>(mean - entry(bases, column, 0)));
      divisors_.push_back(static_cast<float>(deviation));
      stand_in_.push_back(
          static_cast<float>((entry(scale.stand_ins, column, 0) - mean) / deviation));
      if (shifts_.back() != 0) shifted_columns_.push_back(column);
      if (stand_in_.back() != 0) stand_in_columns_.push_back(column);
    }
  }

  // `rowless` are rising places among `rows`.
  Rows operator()(const Rows& rows, const std::vector<int64_t>& rowless) const {
    if (!scales_ && rowless.empty()) return rows;
    if (const auto sparse = rows.form().sparse_matrix(); sparse && !densifies_)
      return sparse_rows(scaled(*sparse, rowless));
    // The engine's sources hand out a tensor that is the batch's alone.
    const at::Tensor& dense = rows.tensor();
    if (scales_) dense.sub_(at::tensor(shifts_)).div_(at::tensor(divisors_));
    if (!rowless.empty()) dense.index_put_({at::tensor(rowless)}, at::tensor(stand_in_));
    return dense;
  }

 private:
  Csr scaled(const Csr& plain, const std::vector<int64_t>& rowless) const {
    Csr out{.num_columns = plain.num_columns};
    for (int64_t row = 0; row < plain.num_rows(); ++row) {
      if (std::ranges::binary_search(rowless, row)) {
        out.columns.insert(out.columns.end(), stand_in_columns_.begin(), stand_in_columns_.end());
        for (const int32_t column : stand_in_columns_) out.values.push_back(stand_in_[column]);
      } else {
        append_scaled(plain, row, out);
      }
      out.offsets.push_back(std::ssize(out.columns));
    }
    return out;
  }

  // A shifted column gets an entry even where it had none.
  void append_scaled(const Csr& plain, int64_t row, Csr& out) const {
    const auto put = [&](int32_t column, float value) {
      out.columns.push_back(column);
      out.values.push_back((value - shifts_[column]) / divisors_[column]);
    };
    auto shifted = shifted_columns_.begin();
    for (EdgeId at = plain.offsets[row]; at < plain.offsets[row + 1]; ++at) {
      const int32_t column = plain.columns[at];
      for (; shifted != shifted_columns_.end() && *shifted <= column; ++shifted) {
        if (*shifted < column) put(*shifted, 0);
      }
      put(column, plain.values.empty() ? 1 : plain.values[at]);
    }
    for (; shifted != shifted_columns_.end(); ++shifted) put(*shifted, 0);
  }

  bool scales_;
  bool densifies_;
  std::vector<float> shifts_;
  std::vector<float> divisors_;
  std::vector<float> stand_in_;
  std::vector<int32_t> shifted_columns_;
  std::vector<int32_t> stand_in_columns_;
};

class ScaledFeatures final : public FeatureSource {
 public:
  ScaledFeatures(std::shared_ptr<const FeatureSource> plain,
                 std::shared_ptr<const RowScaler> scaler, const std::vector<NodeId>& rowless)
      : plain_(std::move(plain)),
        scaler_(std::move(scaler)),
        is_rowless_(rowless.empty() ? 0 : rowless.back() + 1) {
    for (const NodeId node : rowless) is_rowless_[node] = true;
  }

  int64_t width() const override { return plain_->width(); }
  bool in_memory() const override { return plain_->in_memory(); }
  void expect(const std::shared_ptr<const ReadSchedule>& halos) const override {
    plain_->expect(halos);
  }
  CacheCounts cache_counts() const override { return plain_->cache_counts(); }

  std::function<Rows()> fetch(Rows::Ids ids) const override {
    std::vector<int64_t> rowless;
    for (int64_t row = 0; row < std::ssize(*ids) && (*ids)[row] < std::ssize(is_rowless_); ++row) {
      if (is_rowless_[(*ids)[row]]) rowless.push_back(row);
    }
    return [scaler = scaler_, rowless = std::move(rowless),
            finish = plain_->fetch(std::move(ids))] { return (*scaler)(finish(), rowless); };
  }

 private:
  std::shared_ptr<const FeatureSource> plain_;
  std::shared_ptr<const RowScaler> scaler_;
  std::vector<bool> is_rowless_;
};

}  // namespace

std::shared_ptr<const FeatureSource> scaled_features(std::shared_ptr<const FeatureSource> features,
                                                     const FeatureScale& scale,
                                                     std::span<const double> bases,
                                                     const std::vector<NodeId>& rowless) {
  if (scale.means.empty() && bases.empty() && (rowless.empty() || scale.stand_ins.empty()))
    return features;
  auto scaler = std::make_shared<const RowScaler>(features->width(), scale, bases);
  return std::make_shared<ScaledFeatures>(std::move(features), std::move(scaler), rowless);
}

}  // namespace hindsight
