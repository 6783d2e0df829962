#include <algorithm>
#include <array>

#include <hindsight/core/parallel.h>
#include <hindsight/engine/evaluation.h>
#include <hindsight/engine/model/mode_scope.h>
#include <hindsight/engine/tasks/class_tally.h>
#include <hindsight/kernels/front.h>

namespace hindsight {
namespace {

class SplitScorer {
 public:
  SplitScorer(const ClusteredGraph& graph, Metric metric)
      : ranks_(graph.ranks()),
        labels_(&graph.labels),
        nodes_{&graph.splits.train, &graph.splits.val, &graph.splits.test},
        scorers_(nodes_.size(),
                 Scorer(labels_->num_classes, labels_->multi_label, metric == Metric::kRocAuc)) {}

  void add(const ScalableGNN& model, const Batch& batch, const at::Tensor& output) {
    check_scores(model, output, batch);
    const at::Tensor dense = output.cpu().contiguous();
    const cpu::ConstMatrix logits = matrix_of(dense);
    const int64_t width = labels_->width();
    parallel_for(std::ssize(nodes_), 1, [&](int64_t split, int64_t) {
      // A local, since neighbouring scorers share a cache line.
      Scorer scorer = std::move(scorers_[split]);
      for (const int64_t row : rows_among(*nodes_[split], batch.nodes->ranges)) {
        scorer.add(std::span(logits.row(row), logits.cols),
                   std::span(labels_->values).subspan(batch.nodes->own[row] * width, width));
      }
      scorers_[split] = std::move(scorer);
    });
  }

  /// Each once, rising.
  std::vector<NodeId> scored_nodes() const {
    std::vector<NodeId> all;
    for (const auto* split : nodes_) all.insert(all.end(), split->begin(), split->end());
    std::ranges::sort(all);
    all.erase(std::ranges::unique(all).begin(), all.end());
    return all;
  }

  SplitScores finish() {
    for (Scorer& scorer : scorers_) scorer.merge(ranks_);
    return {scorers_[0].finish(), scorers_[1].finish(), scorers_[2].finish()};
  }

 private:
  Ranks ranks_;
  const Labels* labels_;
  std::array<const std::vector<NodeId>*, 3> nodes_;
  std::vector<Scorer> scorers_;
};

}  // namespace

void check_scores(const ScalableGNN& model, const at::Tensor& output, const Batch& batch) {
  check_tensor(fmt::format("layer {}", model.num_layers() - 1),
               "the result, a score per own node and class,", output,
               {batch.graph.num_own(), batch.source->labels.num_classes});
}

SplitScores score_splits(ScalableGNN& model, const EvalSubgraphLoader& loader, Metric metric,
                         InferenceOptions options) {
  SplitScorer scorer(*loader.graph(), metric);
  options.on_output = [&](const Batch& batch, const at::Tensor& output) {
    if (!batch.empty()) scorer.add(model, batch, output);
  };
  model.infer(loader, options);
  return scorer.finish();
}

SplitScores score_splits(ScalableGNN& model, const NeighborLoader& loader, Metric metric,
                         const Reporter& reporter) {
  const ModeScope evaluating(model, /*training=*/false);
  const at::NoGradGuard no_gradients;
  SplitScorer scorer(*loader.graph(), metric);
  // Seeds in order share many neighbours, but are no fair sample for batch statistics.
  std::vector<NodeId> seeds = scorer.scored_nodes();
  if (model.uses_batch_statistics()) Random(RandomKey().with("scored seeds")).shuffle(seeds);
  const int64_t total =
      (std::ssize(seeds) + loader.options().batch_size - 1) / loader.options().batch_size;
  int64_t done = 0;
  for (Batch& batch : loader.batches(std::move(seeds))) {
    if (!batch.empty()) scorer.add(model, batch, widened(model.forward(batch)));
    reporter.progress("evaluation", ++done, total);
  }
  return scorer.finish();
}

}  // namespace hindsight
