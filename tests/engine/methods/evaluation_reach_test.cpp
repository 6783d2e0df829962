#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

TEST(SampledTraining, EvaluatesOnlyWhatTheScoredNodesDependOn) {
  Dataset data = problem_on(paths({600}), 1);
  data.splits = {
      .train = {10, 11, 12, 13, 14, 15}, .val = {100, 101, 102, 103, 104}, .test = {500}};
  const auto model = std::make_shared<Scripted>(ModelOptions{.history_widths = {kFeatures}});
  std::array<int64_t, 2> evaluated{};
  model->script = [&, weight = model->weight, &self = *model](int layer, const Embeddings& x,
                                                              const Subgraph& graph, LayerState&) {
    if (!self.is_training()) evaluated.at(layer) += graph.num_own();
    return layer == 0 ? aggregate(x, graph) : aggregate(x, graph).mm(weight);
  };
  Trainer trainer(model, data,
                  {.method = Method::kNeighbor, .cache_partition = false, .epochs = 1});
  evaluated = {};
  const TrainResult result = trainer.fit();
  EXPECT_THAT(evaluated, ::testing::ElementsAre(12 + 6, 12));

  const torch::Tensor right = trainer.predict().argmax(1).eq(as_longs(data.labels.values));
  EXPECT_DOUBLE_EQ(result.best_val.value_or(-1), right.slice(0, 100, 105).sum().item<double>() / 5);
}

}  // namespace
}  // namespace hindsight::test
