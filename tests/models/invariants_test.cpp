// What must hold for every model on every graph, wherever its histories live.

#include <numeric>
#include <set>

#include <hindsight/core/cluster_batches.h>
#include <hindsight/tests/models/cases.h>

namespace hindsight::test {
namespace {

using Invariants = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Invariants);

// One model with its reference, and zeroed histories in one store.
struct Trial {
  Trial(const ModelCase& kind, const GraphCase& graph, const StoreCase& store,
        LoaderOptions options)
      : model(kind.make(kPlain)),
        reference(*model, graph.data, kind.reference),
        loader([&] {
          options.edges = model->edge_rules();
          options.prefetch = store.prefetch;
          return loader_of(graph.data, graph.partition, options);
        }()),
        inference(loader),
        batch_statistics(kind.batch_statistics) {
    model->attach(loader, store.history);
    model->train(!kind.running_statistics);
    reference.copy_weights(*model);
  }

  // The full-batch output, or for batch statistics the nearest thing: that on the same batches.
  torch::Tensor exact_output(BatchRange batches) {
    if (!batch_statistics) return reference.infer({torch::arange(loader.graph()->num_nodes())});
    std::vector<torch::Tensor> nodes;
    for (const Batch& batch : batches) nodes.push_back(own_ids(batch.graph));
    return reference.infer(nodes);
  }

  torch::Tensor output_of_epoch(int64_t epoch) const {
    const torch::NoGradGuard no_gradients;
    torch::Tensor output = torch::full({loader.graph()->num_nodes(), kClasses}, NAN);
    for (Batch& batch : loader.epoch(epoch)) {
      output.index_copy_(0, own_ids(batch.graph), model->forward(batch).cpu());
    }
    return output;
  }

  std::shared_ptr<ScalableGNN> model;
  Reference reference;
  SubgraphLoader loader;
  EvalSubgraphLoader inference;
  bool batch_statistics;
};

void for_each_case(
    const std::function<void(const ModelCase&, const GraphCase&, const StoreCase&)>& check) {
  const std::vector<StoreCase> stores = store_cases();
  size_t turn = 0;
  for (const GraphCase& graph : graph_cases()) {
    ++turn;
    for (const ModelCase& kind : model_cases()) {
      for (size_t store = 0; store < stores.size(); ++store) {
        // The first store is the one that the others are held against.
        if (kind.thinned && store > 0 && (store + turn) % 6 != 0) continue;
        SCOPED_TRACE(kind.name + "; " + graph.name + "; " + stores[store].name);
        check(kind, graph, stores[store]);
        if (::testing::Test::HasFailure()) return;
      }
    }
  }
}

TEST_P(Invariants, TheCasesReachBothHistoryLayouts) {
  for (const ModelCase& kind : model_cases()) {
    std::set<bool> keeps_all;
    for (const GraphCase& graph : graph_cases()) {
      const Trial trial(kind, graph, {}, {.batch_size = 2});
      const std::vector<int64_t>& widths = trial.model->history_widths();
      const int64_t row_bytes = 4 * std::reduce(widths.begin(), widths.end());
      ASSERT_GT(trial.inference.grouping().max_halo(), 0) << graph.name;
      keeps_all.insert(trial.model->history_bytes() == graph.data.num_nodes() * row_bytes);
    }
    EXPECT_EQ(keeps_all.size(), 2) << kind.name;
  }
}

TEST_P(Invariants, OneBatchOfTheWholeGraphMatchesTheReference) {
  for_each_case([](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    Trial trial(kind, graph, store, {.batch_size = graph.partition.clusters.count()});
    ASSERT_EQ(trial.loader.grouping().num_batches(), 1);
    for (Batch& batch : trial.loader.epoch(0))
      expect_same_step(*trial.model, trial.reference, batch);
  });
}

TEST_P(Invariants, BatchesWithStaleHalosMatchTheReference) {
  for_each_case([](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    Trial trial(kind, graph, store, {.batch_size = 2});
    trial.model->infer(trial.inference);
    trial.exact_output(trial.inference.batches());
    int64_t halo = 0;
    for (Batch& batch : trial.loader.epoch(0)) {
      shake_weights(*trial.model);  // So a row pulled before the last push would be wrong.
      expect_same_step(*trial.model, trial.reference, batch);
      halo += batch.graph.num_halo();
    }
    EXPECT_GT(halo, 0);
  });
}

TEST_P(Invariants, PulledRowsOutliveLaterBatches) {
  for_each_case([](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    Trial trial(kind, graph, store, {.batch_size = 2});
    trial.model->infer(trial.inference);
    trial.exact_output(trial.inference.batches());
    shake_weights(*trial.model);
    trial.reference.copy_weights(*trial.model);
    torch::Tensor loss = torch::zeros({});
    for (Batch& batch : trial.loader.epoch(0)) {
      loss = loss + trial.model->forward(batch).cpu().square().mean();
      trial.reference.forward(own_ids(batch.graph)).square().mean().backward();
    }
    loss.backward();
    expect_same_gradients(*trial.model, trial.reference);
  });
}

TEST_P(Invariants, AsManyPassesAsLayersGiveTheExactOutput) {
  for_each_case([](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    const Batching batching = kind.batch_statistics ? Batching::kFixed : Batching::kRegroup;
    Trial trial(kind, graph, store, {.batch_size = 2, .batching = batching});
    const torch::Tensor exact = trial.exact_output(trial.loader.epoch(0));
    torch::Tensor output = trial.output_of_epoch(0);
    EXPECT_FALSE(close(output, exact)) << "empty histories should show";
    for (int pass = 1; pass < trial.model->num_layers(); ++pass) {
      output = trial.output_of_epoch(pass);
    }
    EXPECT_TRUE(close(output, exact));
  });
}

TEST_P(Invariants, InferenceIsExactAndLeavesHistoriesFresh) {
  for_each_case([](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    const Batching batching = kind.batch_statistics ? Batching::kInOrder : Batching::kRegroup;
    Trial trial(kind, graph, store, {.batch_size = 2, .batching = batching});
    const torch::Tensor exact = trial.exact_output(trial.inference.batches());
    EXPECT_TRUE(close(trial.model->infer(trial.inference), exact));
    EXPECT_TRUE(close(trial.output_of_epoch(0), exact));
    EXPECT_TRUE(close(kind.make(kPlain)->infer(trial.inference), exact)) << "without histories";
  });
}

TEST_P(Invariants, WhereBytesLiveChangesNoNumber) {
  require_repeatable_bits();
  Architecture noisy = kPlain;
  noisy.dropout = noisy.input_dropout = noisy.edge_dropout = 0.2;
  noisy.penalty.weight = 1;
  std::vector<double> first_losses;
  torch::Tensor first_output;
  for_each_case([&](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    TrainOptions options = small_batches(2);
    options.parts = graph.partition.clusters.count();
    options.batching = Batching::kRegroup;
    options.eval_every = 2;
    options.history = store.history;
    options.prefetch = store.prefetch;
    Trainer trainer(kind.make(noisy), graph.data, options);
    const std::vector<double> losses = losses_of(trainer.fit());
    const torch::Tensor output = trainer.predict();
    if (store.name == store_cases().front().name) {
      first_losses = losses;
      first_output = output;
      return;
    }
    EXPECT_EQ(losses, first_losses);
    EXPECT_TRUE(output.equal(first_output));
  });
}

void expect_rows_of_the_whole_graph(const Subgraph& batch, const DenseGraph& dense,
                                    const EdgeRules& rules) {
  const torch::Tensor ids = batch.node_ids().cpu();
  const torch::Tensor loops = dense.counts.diag().eq(0) * (rules.self_loops ? 1 : 0);
  const torch::Tensor whole = rules.normalize ? dense.normalized : dense.weights + loops.diag();
  const torch::Tensor rows = torch::zeros({batch.num_own(), whole.size(1)});
  rows.index_put_({batch.targets().cpu(), ids.index_select(0, batch.sources().cpu())},
                  batch.edge_weights().cpu(),
                  /*accumulate=*/true);
  EXPECT_TRUE(close(rows, whole.index_select(0, own_ids(batch)), 1e-6));
  const torch::Tensor degrees = dense.counts.sum(1) + loops;
  EXPECT_TRUE(close(batch.degrees(), degrees.index_select(0, ids), 0));
}

TEST_P(Invariants, BatchesHaveTheWholeGraphsDegreesAndTheUsersIds) {
  for_each_case([](const ModelCase& kind, const GraphCase& graph, const StoreCase& store) {
    const Trial trial(kind, graph, store, {.batch_size = 2});
    const torch::Tensor features = features_of(graph.data);
    const torch::Tensor labels = as_longs(graph.data.labels.values);
    std::vector<torch::Tensor> trained;
    for (const Batch& batch : trial.loader.epoch(0)) {
      expect_rows_of_the_whole_graph(batch.graph, trial.reference.graph, trial.model->edge_rules());
      const torch::Tensor ids = batch.graph.node_ids().cpu();
      EXPECT_TRUE(batch.x.joined().cpu().equal(features.index_select(0, ids)));
      trained.push_back(ids.index_select(0, batch.train_rows.cpu()));
      EXPECT_TRUE(batch.train_labels.cpu().equal(labels.index_select(0, trained.back())));
    }
    EXPECT_TRUE(torch::cat(trained).msort().equal(as_longs(graph.data.splits.train)));
  });
}

TEST_P(Invariants, OneBufferServes63Histories) {
  require_repeatable_bits();
  Architecture deep = kPlain;
  deep.layers = 64;
  // GIN's residuals keep the first layers' rows alive in the output.
  const auto train = [&](const HistoryOptions& history) {
    TrainOptions options = small_batches(2);
    options.history = history;
    return losses_of(Trainer(seeded<Gin>(deep), random_problem(), options).fit());
  };
  const std::vector<double> in_place = train({});
  EXPECT_EQ(train({.pool_size = 1}), in_place);
  EXPECT_EQ(train({.transfers = Transfers::kSync, .pool_size = 1}), in_place);
}

}  // namespace
}  // namespace hindsight::test
