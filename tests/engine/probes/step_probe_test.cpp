#include <hindsight/engine/probes/step_probe.h>
#include <hindsight/tests/engine/problems.h>

namespace hindsight::test {
namespace {

TEST(StepProbe, SeesWhatALayerAllocatesAndLeavesTheModelAlone) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "tensors bypass the arena, which does the measuring";
#endif
  const Schema graph{.nodes = 1'000'000, .edges = 10'000'000, .feature_width = kFeatures};
  const BatchShape shape{.own = 100'000, .halo = 50'000, .edges = 1'000'000};
  const auto bytes_with = [&](int64_t columns) {
    Scripted model;
    model.script = [&](int, const Embeddings& x, const Subgraph&, LayerState&) {
      return x.own().mm(model.weight) * torch::ones({x.own().size(0), columns}).mean();
    };
    return measure_model(model, graph, kClasses, 0).step(shape).inference;
  };
  const int64_t added = bytes_with(300) - bytes_with(100);
  EXPECT_GE(added, shape.own * 200 * 4);
  EXPECT_LE(added, shape.own * 300 * 4);

  const auto model = ready_models().make({"gin"}, kShape);
  model->eval();
  const StepBytes step = measure_model(*model, graph, kClasses, 0).step(shape);
  EXPECT_GT(step.training, 2 * step.inference);
  EXPECT_FALSE(model->is_training());
  for (const torch::Tensor& weight : model->parameters()) EXPECT_FALSE(weight.grad().defined());
}

TEST(StepProbe, NoModelRemembersItsMadeUpBatch) {
  const Schema graph{.nodes = 1000, .edges = 10'000, .feature_width = kFeatures};
  int64_t compared = 0;
  for (const std::string& name : ready_models().names()) {
    const auto model = ready_models().make({name}, kShape);
    for (const torch::Tensor& buffer : model->buffers()) buffer.fill_(3);
    measure_model(*model, graph, kClasses, 0).step({.own = 100, .halo = 50, .edges = 1000});
    for (const auto& buffer : model->named_buffers()) {
      EXPECT_TRUE(buffer.value().eq(3).all().item<bool>()) << name << " " << buffer.key();
      ++compared;
    }
  }
  EXPECT_GT(compared, 0);
}

TEST(StepProbe, AModelThatReadsEdgeWeightsRefusesAGraphWithoutThem) {
  Dataset weighted = random_problem();
  const Graph& plain = weighted.graph;
  weighted.graph = Graph({plain.offsets().begin(), plain.offsets().end()},
                         {plain.sources().begin(), plain.sources().end()},
                         std::vector<float>(plain.num_edges(), 2));
  const auto model = std::make_shared<Scripted>();
  model->script = [&](int, const Embeddings& x, const Subgraph& graph, LayerState&) {
    return aggregate(x, graph, {.weighted = true}).mm(model->weight);
  };
  Trainer reads_them(model, weighted, small_batches(1));
  EXPECT_THAT([&] { reads_them.predict(random_problem()); }, Refuses("has no edge weights"));

  Trainer ignores_them(ready_model_with("sage"), weighted, small_batches(1));
  EXPECT_TRUE(close(ignores_them.predict(random_problem()), ignores_them.predict()));
}

}  // namespace
}  // namespace hindsight::test
