#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

bool has_usual_layout(const ScalableGNN& model) {
  return std::ranges::all_of(model.parameters(),
                             [](const torch::Tensor& weight) { return weight.is_contiguous(); });
}

TEST(WeightLayout, SparseFeaturesTrainAsDenseOnesDoAndLeaveTheUsualLayout) {
  const Dataset sparse = random_problem(0, {.sparse = true});
  Dataset dense = sparse;
  const torch::Tensor values = features_of(sparse);
  dense.features = {.width = kFeatures};
  dense.features.values.assign(values.data_ptr<float>(), values.data_ptr<float>() + values.numel());

  for (const std::string name : {"sage", "gcn", "gat"}) {
    const auto trained = [&](const Dataset& data) {
      const auto model = ready_model_with(name);
      TrainOptions options = small_batches(3);
      options.average_weights = true;
      options.on_epoch = [&](const EpochReport&) {
        EXPECT_NE(has_usual_layout(*model), data.features.sparse());
      };
      Trainer trainer(model, data, options);
      trainer.fit();
      EXPECT_TRUE(has_usual_layout(*model));
      return trainer.predict();
    };
    EXPECT_TRUE(close(trained(sparse), trained(dense), 1e-3)) << name;
  }
}

}  // namespace
}  // namespace hindsight::test
