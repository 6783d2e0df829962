#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Gradients = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Gradients);

// Frozen weights, and a loss that is divided by the number of all training nodes.
struct FrozenRun {
  FrozenRun(const ModelCase& kind, const GraphCase& graph, Batching batching,
            const HistoryOptions& history)
      : model(kind.make(kPlain)),
        reference(*model, graph.data, kind.reference),
        loader(loader_of(graph.data, graph.partition,
                         {.batch_size = 2, .batching = batching, .edges = model->edge_rules()})),
        labelled(static_cast<double>(graph.data.splits.train.size())) {
    model->attach(loader, history);
    model->train(!kind.running_statistics);
    reference.copy_weights(*model);
    const torch::Tensor train = as_longs(graph.data.splits.train);
    at::cross_entropy_loss(reference.forward(torch::arange(graph.data.num_nodes())).index({train}),
                           as_longs(graph.data.labels.values).index({train}))
        .backward();
  }

  void pass(int64_t epoch, double loss_weight = 1) const {
    for (Batch& batch : loader.epoch(epoch)) {
      const torch::Tensor scores = model->forward(batch).index_select(0, batch.train_rows);
      const torch::Tensor loss =
          at::cross_entropy_loss(scores.cpu(), batch.train_labels.cpu(), {}, at::Reduction::Sum) *
          (loss_weight / labelled);
      batch.state.with_added_losses(loss.to(scores.device())).backward();
      model->push_gradients(batch);
    }
  }

  bool has_full_gradient() const {
    return std::ranges::all_of(model->named_parameters(), [&](const auto& item) {
      return static_cast<bool>(
          close(gradient_of(item.value()), gradient_of(reference.parameters.at(item.key())), 2e-5));
    });
  }

  std::shared_ptr<ScalableGNN> model;
  Reference reference;
  SubgraphLoader loader;
  double labelled;
};

// Carrier adds a term of its own to the loss, which is a mean over each batch.
std::vector<ModelCase> models_with_a_plain_loss() {
  std::vector<ModelCase> cases = model_cases();
  std::erase_if(cases, [](const auto& c) { return c.batch_statistics || c.name == "carrier"; });
  return cases;
}

TEST_P(Gradients, AfterTwoPassesForEachLayerFixedBatchesAddUpToTheFullBatchGradient) {
  const std::array places{Place::kDevice, Place::kRam, Place::kDisk};
  size_t turn = 0;
  for (const GraphCase& graph : graph_cases_for_device()) {
    for (const ModelCase& kind : models_with_a_plain_loss()) {
      SCOPED_TRACE(kind.name + "; " + graph.name);
      const FrozenRun run(kind, graph, Batching::kFixed,
                          {.place = places[++turn % 3], .gradients = true});
      for (int pass = 0; pass < 2 * run.model->num_layers(); ++pass) {
        run.model->zero_grad();
        run.pass(pass);
      }
      EXPECT_TRUE(run.has_full_gradient());
    }
  }
}

TEST_P(Gradients, WithoutThemTheSumFallsShort) {
  const FrozenRun run(model_cases()[1], graph_cases()[2], Batching::kFixed, {});
  for (int pass = 0; pass < 2 * run.model->num_layers(); ++pass) {
    run.model->zero_grad();
    run.pass(pass);
  }
  EXPECT_FALSE(run.has_full_gradient());
}

TEST_P(Gradients, RedrawnBatchesDeliverEveryGradientExactlyOnce) {
  for (const Place place : {Place::kAuto, Place::kRam, Place::kDisk}) {
    for (const ModelCase& kind : models_with_a_plain_loss()) {
      SCOPED_TRACE(kind.name);
      const FrozenRun run(kind, graph_cases()[3], Batching::kBalanced,
                          {.place = place, .gradients = true});
      run.model->infer(EvalSubgraphLoader(run.loader));
      run.pass(0);
      // These add no loss, and only hand on what is under way.
      for (int pass = 1; pass < run.model->num_layers(); ++pass) run.pass(pass, 0);
      EXPECT_TRUE(run.has_full_gradient());
    }
  }
}

TEST_P(Gradients, ABatchWithoutLabelsStillPassesItsGradientsOn) {
  // The weight reaches the loss of node 1 only through node 2, which has no label.
  Dataset data = problem_on(paths({4}), 0);
  data.splits = {.train = {1}};
  const auto change = [&](bool gradients) {
    const auto model = std::make_shared<Scripted>(ModelOptions{.history_widths = {kClasses}});
    model->script = [&](int layer, const Embeddings& x, const Subgraph& graph, LayerState&) {
      if (layer == 1) return aggregate(x, graph);
      const torch::Tensor far = graph.node_ids().narrow(0, 0, graph.num_own()).eq(2).unsqueeze(1);
      return x.own().mm(model->weight) * far;
    };
    const torch::Tensor before = model->weight.detach().clone();
    TrainOptions options = small_batches(2);
    options.parts = 4;
    options.batch_size = 1;
    options.history.gradients = gradients;
    Trainer(model, data, options).fit();
    return (model->weight.cpu() - before).abs().max().item<double>();
  };
  EXPECT_EQ(change(false), 0);
  EXPECT_GT(change(true), 0.01);
}

}  // namespace
}  // namespace hindsight::test
