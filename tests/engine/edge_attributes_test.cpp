// Edge attributes on their way through the engine.

#include <hindsight/tests/engine/id_problems.h>

namespace hindsight::test {
namespace {

using AttributeRuns = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(AttributeRuns);

// Each edge's attributes are its source and its target, each plus 1, and then zeros.
Dataset with_ends_as_attributes(Dataset data, int64_t width = 2) {
  const Graph& graph = data.graph;
  EdgeAttributes attributes{.width = width};
  for (NodeId node = 0; node < graph.num_nodes(); ++node) {
    for (const NodeId source : graph.neighbors(node)) {
      attributes.values.insert(attributes.values.end(),
                               {static_cast<float>(source + 1), static_cast<float>(node + 1)});
      attributes.values.resize(attributes.values.size() + width - 2);
    }
  }
  data.graph = Graph({graph.offsets().begin(), graph.offsets().end()},
                     {graph.sources().begin(), graph.sources().end()}, {}, attributes);
  return data;
}

// Two layers that check the attributes of each real batch, and count the batches.
std::shared_ptr<Scripted> checking_model(int& checked) {
  auto model = std::make_shared<Scripted>(
      ModelOptions{.history_widths = {kClasses}, .edges = {.attributes = true}});
  model->script = [raw = model.get(), &checked](int layer, const Embeddings& x,
                                                const Subgraph& graph, LayerState&) {
    const torch::Tensor attributes = graph.edge_attributes();
    EXPECT_EQ(attributes.device(), graph.device());
    EXPECT_GT(graph.mean_log_degree(), 0);
    const torch::Tensor ids = graph.node_ids().cpu();
    if (ids.any().item<bool>()) {  // In the planner's made-up batch all are 0.
      const torch::Tensor ends = torch::stack({graph.sources().cpu(), graph.targets().cpu()}, 1);
      EXPECT_TRUE(attributes.cpu().to(torch::kLong).equal(ids.take(ends.to(torch::kLong)) + 1));
      ++checked;
    }
    return layer == 0 ? x.own().mm(raw->weight) : aggregate(x, graph);
  };
  return model;
}

TEST_P(AttributeRuns, TheyReachLayersInEveryPass) {
  const ScratchFolder folder;
  Dataset data = with_ends_as_attributes(random_problem());
  data.val_data =
      std::make_shared<Dataset>(with_ends_as_attributes(problem_on(paths({5, 9, 4}), 0)));
  data.test_data = std::make_shared<Dataset>(with_ends_as_attributes(random_problem(1)));
  for (const HostPlace edges : {HostPlace::kAuto, HostPlace::kRam, HostPlace::kDisk}) {
    SCOPED_TRACE(static_cast<int>(edges));
    int checked = 0;
    const auto model = checking_model(checked);
    TrainOptions options = small_batches(1);
    options.checkpoint = folder / "checkpoint";
    options.storage = {.memory = int64_t{4} << 30U, .edge_store = edges};
    Trainer trainer = edges == HostPlace::kAuto ? Trainer(model, data, options)
                                                : Trainer(model, as_source(data), options);
    trainer.fit();
    EXPECT_GT(std::exchange(checked, 0), 15);
    predict(*model, as_source(data), trainer.options());
    EXPECT_EQ(std::exchange(checked, 0), 6);
    predict(*model, as_source(data), trainer.options(), {.nodes = {{7, 30}}});
    EXPECT_GE(checked, 2);
  }
}

TEST(AttributeWidths, AModelThatReadsThemRefusesGraphsThatDoNotFit) {
  const ScratchFolder folder;
  int checked = 0;
  const auto model = checking_model(checked);
  TrainOptions options = small_batches(1);
  options.checkpoint = folder / "checkpoint";
  EXPECT_THAT([&] { return Trainer(model, random_problem(), options); },
              Refuses("reads edge attributes", "the problem has none"));

  const Dataset wider = with_ends_as_attributes(random_problem(), 3);
  Trainer trainer(model, with_ends_as_attributes(random_problem()), options);
  trainer.fit();
  const auto refused = Refuses("3 edge attributes", "trained on 2");
  EXPECT_THAT([&] { trainer.score(wider); }, refused);
  EXPECT_THAT([&] { predict(*model, as_source(wider), trainer.options()); }, refused);
  GraphSource source = as_source(with_ends_as_attributes(random_problem()));
  source.val_data = std::make_shared<const GraphSource>(as_source(wider));
  EXPECT_THAT([&] { return Trainer(model, source, options); }, refused);
}

TEST(AttributeWidths, ThePlanCountsThemWithTheEdgesAndInBatchesThatReadThem) {
  const Dataset plain = random_problem();
  const GraphSource source = as_source(with_ends_as_attributes(plain, 100));
  const auto ram_for = [](const std::string& item, const GraphSource& graph, bool reads) {
    Scripted model({.edges = {.attributes = reads}});
    const RunPlan plan = plan_run(model, graph, small_batches(1));
    return std::ranges::find(plan.training, item, &PlanItem::name)->ram_bytes;
  };
  const int64_t bytes = 400 * plain.graph.num_edges();
  EXPECT_EQ(ram_for("edges", source, false) - ram_for("edges", as_source(plain), false), bytes);
  EXPECT_GT(ram_for("batches", source, true) - ram_for("batches", source, false), bytes / 3);
}

}  // namespace
}  // namespace hindsight::test
