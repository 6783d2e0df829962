#include <torch/nn/modules/batchnorm.h>

#include <hindsight/kernels/noise.h>
#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Lipschitz = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Lipschitz);

constexpr RandomKey kStepKey(7);

// What a ready-made model's penalty draws. A layer's first key goes to its dropout.
torch::Tensor standard_noise(int layer, int64_t rows) {
  return add_noise(torch::zeros({rows, kPlain.hidden}), 1, kStepKey.with(layer).with(1));
}

torch::Tensor mean_distance(const torch::Tensor& a, const torch::Tensor& b) {
  return (a - b).norm(2, 1).mean();
}

// `term` is the unscaled penalty of a layer. Of four layers, the middle two have one.
void check_penalty(const ModelCase& kind, const LipschitzPenalty& settings,
                   const Reference::Layer& term) {
  for (const GraphCase& graph : graph_cases()) {
    SCOPED_TRACE(kind.name + "; " + graph.name);
    Architecture architecture = kPlain;
    architecture.penalty = settings;
    const auto model = kind.make(architecture);
    torch::Tensor expected;
    Reference reference(*model, graph.data,
                        [&](Reference& r, int layer, const auto& h, const auto& own) {
                          if (layer == 1) expected = term(r, layer, h, own);
                          if (layer == 2) expected = expected + term(r, layer, h, own);
                          return kind.reference(r, layer, h, own);
                        });
    const SubgraphLoader loader = loader_of(graph.data, graph.partition, {.batch_size = 2});
    model->attach(loader);
    for (Batch& batch : loader.epoch(0)) {
      model->zero_grad();
      reference.copy_weights(*model);
      batch.state = LayerState(kStepKey);
      const torch::Tensor output = model->forward(batch);
      EXPECT_TRUE(close(output, reference.forward(own_ids(batch.graph))));

      const torch::Tensor penalty = batch.state.with_added_losses(output.new_zeros({}));
      expected = settings.weight * expected / 3;
      EXPECT_TRUE(close(penalty, expected, 1e-5));
      // Scaled up, so that the tolerance is small beside the gradients.
      (100 * penalty).backward();
      (100 * expected).backward();
      expect_same_gradients(*model, reference);
    }
  }
}

TEST_P(Lipschitz, GinPenalisesItsMiddleMlpsThroughBothBranches) {
  check_penalty({"gin", seeded<Gin>, gin_layer}, {},
                [](Reference& r, int layer, const torch::Tensor& h, const torch::Tensor& own) {
                  const torch::Tensor sum = gin_sum(r, layer, h).index_select(0, own);
                  const torch::Tensor noise = 0.1 * standard_noise(layer, own.size(0));
                  return mean_distance(gin_mlp(r, layer, sum), gin_mlp(r, layer, sum + noise));
                });
}

TEST_P(Lipschitz, SagePenalisesItsMiddleLayersAtAnyWeightAndNoise) {
  check_penalty({"sage", seeded<Sage>, sage_layer}, {.weight = 2.5, .noise = 0.5},
                [](Reference& r, int layer, const torch::Tensor& h, const torch::Tensor& own) {
                  const torch::Tensor noise = standard_noise(layer, own.size(0)).to(torch::kDouble);
                  return mean_distance(sage_layer(r, layer, h, own),
                                       sage_layer(r, layer, h.index_add(0, own, noise / 2), own));
                });
}

TEST(LipschitzPenalty, IsAbsentInEvaluationAndFromShallowModels) {
  const auto penalty_of = [](int64_t layers, bool training) {
    Architecture architecture = kPlain;
    architecture.layers = layers;
    architecture.penalty = {};
    const auto model = seeded<Gin>(architecture);
    model->train(training);
    const GraphCase graph = four_rings();
    torch::Tensor total = torch::zeros({});
    for (Batch& batch : loader_of(graph.data, graph.partition, {.batch_size = 4}).epoch(0)) {
      model->forward(batch);
      total = batch.state.with_added_losses(total);
    }
    return total.item<double>();
  };
  EXPECT_GT(penalty_of(3, true), 0);
  EXPECT_EQ(penalty_of(3, false), 0);
  EXPECT_EQ(penalty_of(2, true), 0);
}

// Trains for one step, on the only one of three batches that has training nodes.
template <typename Norm>
void check_running_statistics() {
  const auto model = std::make_shared<Scripted>(ModelOptions{.history_widths = {kFeatures}});
  Norm norm(kFeatures);
  Norm twin(kFeatures);  // Sees only what should count.
  twin->to(test_device());
  model->register_module("norm", norm);
  int passes = 0;
  model->script = [&](int layer, const Embeddings& x, const Subgraph&, LayerState& state) {
    if (layer == 1) return x.own().mm(model->weight);
    passes += model->is_training() ? 1 : 0;
    if (torch::GradMode::is_enabled()) twin(x.own());
    torch::Tensor out = norm(x.own());
    LipschitzPenalty{.noise = 1}.add(*model, state, x.own(), out,
                                     [&](const torch::Tensor& rows) { return norm(rows); });
    return out;
  };
  Dataset data = random_problem();
  data.splits.train = {0};
  TrainOptions options = small_batches(1);
  options.unlabeled = Unlabeled::kKeep;
  Trainer(model, data, options).fit();

  EXPECT_EQ(passes, 3);
  EXPECT_TRUE(norm->running_mean.any().template item<bool>());
  for (const auto& buffer : norm->named_buffers()) {
    EXPECT_TRUE(buffer.value().equal(twin->named_buffers()[buffer.key()])) << buffer.key();
  }
}

TEST_P(Lipschitz, RunningStatisticsIgnoreThePenaltyInferenceAndBatchesThatOnlyRefresh) {
  check_running_statistics<BatchNorm>();
  check_running_statistics<torch::nn::BatchNorm1d>();
}

}  // namespace
}  // namespace hindsight::test
