#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <hindsight/engine/train_options.h>
#include <hindsight/io/stored/graph_source.h>

namespace hindsight {

class RowSorter;
class ScalableGNN;

/// A row of numbers for each node that was asked for, in RAM or in scratch files.
class PredictedRows {
 public:
  using Take = std::function<void(int64_t first_row, std::span<const float> rows)>;

  int64_t rows() const { return rows_; }
  int64_t width() const { return width_; }
  /// Hands over all rows in order, some at a time. Call it once.
  void read(const Take& take) const;

  PredictedRows(std::shared_ptr<RowSorter> sorter, int64_t rows, int64_t width)
      : sorter_(std::move(sorter)), rows_(rows), width_(width) {}

 private:
  std::shared_ptr<RowSorter> sorter_;
  int64_t rows_;
  int64_t width_;
};

struct PredictOptions {
  /// The user's ids, in any order; by default all. Only what they depend on is computed.
  std::optional<std::vector<NodeId>> nodes;
  bool embeddings = false;  ///< Whether to keep the rows that enter the last layer.
};

struct Predictions {
  PredictedRows scores;  ///< Logits.
  std::optional<PredictedRows> embeddings;
};

/// Runs `model`, with the best weights in `run.checkpoint`, on the training graph or a new one,
/// within `run.storage.memory`. `run` are the training run's options with its choices filled in:
/// its graph is cut and batched as it was then, and any other as a validation graph would have
/// been. Labels are ignored. With `run.ranks`, all call it, and the first gets every row.
Predictions predict(ScalableGNN& model, GraphSource source, TrainOptions run,
                    const PredictOptions& options = {});

}  // namespace hindsight
