// A learned table's values and updates, against a dense embedding.

#include <map>

#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/adam.h>
#include <torch/optim/sgd.h>

#include <hindsight/engine/embeddings/learned_vectors.h>
#include <hindsight/models/ready_models.h>
#include <hindsight/tests/engine/id_problems.h>

namespace hindsight::test {
namespace {

using Tables = DeviceTest;
HINDSIGHT_TEST_ON_EVERY_DEVICE(Tables);

// The same table as one plain tensor. Row 0 is for missing ids, and takes no gradient.
struct DenseTable {
  DenseTable(const Dataset& data, EmbeddingTable& table) {
    std::map<int64_t, int64_t> row_of{{IdFeatures::kMissing, 0}};
    std::vector<int64_t> rows;
    rows.reserve(data.id_features.values.size());
    for (const int64_t id : data.id_features.values) {
      rows.push_back(row_of.try_emplace(id, row_of.size()).first->second);
    }
    index = rows.empty() ? torch::arange(1, data.num_nodes() + 1) : torch::tensor(rows);
    weight = torch::zeros({index.max().item<int64_t>() + 1, kDim});
    weight.index_copy_(0, index, table.vectors(data).view({-1, kDim})).requires_grad_();
    index = index.view({data.num_nodes(), -1});
  }
  torch::Tensor vectors() const { return torch::embedding(weight, index, 0).flatten(1); }

  torch::Tensor index;
  torch::Tensor weight;
};

// One layer: a linear map of a node's input plus its neighbours'.
std::shared_ptr<Scripted> summing_model(int64_t input_width) {
  auto model = std::make_shared<Scripted>();
  model->weight.set_data(0.3 * torch::randn({input_width, kClasses}));
  model->script = [raw = model.get()](int, const Embeddings& x, const Subgraph& graph,
                                      LayerState&) {
    return (x.own() + aggregate(x, graph)).mm(raw->weight);
  };
  return model;
}

torch::Tensor dense_loss(const Dataset& data, const DenseTable& table, const torch::Tensor& weight,
                         const torch::Tensor& nodes) {
  torch::Tensor x = table.vectors();
  if (data.features.width > 0) x = torch::cat({features_of(data), x}, 1);
  torch::Tensor sums = torch::eye(data.num_nodes());
  auto cells = sums.accessor<float, 2>();
  for (NodeId node = 0; node < data.num_nodes(); ++node) {
    for (const NodeId source : data.graph.neighbors(node)) cells[node][source] += 1;
  }
  return torch::cross_entropy_loss(sums.mm(x).mm(weight).index_select(0, nodes),
                                   as_longs(data.labels.values).index_select(0, nodes));
}

std::unique_ptr<torch::optim::Optimizer> dense_optimizer(const TrainOptions& options, double lr,
                                                         const torch::Tensor& weight) {
  using namespace torch::optim;
  if (options.optimizer == hindsight::Optimizer::kAdam) {
    return std::make_unique<Adam>(std::vector{weight},
                                  AdamOptions(lr).weight_decay(options.weight_decay));
  }
  return std::make_unique<SGD>(
      std::vector{weight},
      SGDOptions(lr).momentum(options.momentum).weight_decay(options.weight_decay));
}

void expect_dense_training(const Dataset& data, const TrainOptions& options) {
  const auto model = summing_model(input_width(data, options));
  const torch::Tensor weight = model->weight.detach().clone().requires_grad_();
  Trainer trainer(model, data, options);
  const DenseTable dense(data, *trainer.table());
  const auto of_model = dense_optimizer(options, options.rate(), weight);
  const auto of_table =
      dense_optimizer(options, options.embedding.lr.value_or(options.rate()), dense.weight);
  for (const EpochReport& found : trainer.fit().epochs) {
    // SparseAdam adds epsilon before it corrects the bias, and Adam after.
    if (auto* adam =
            dynamic_cast<torch::optim::AdamOptions*>(&of_table->param_groups()[0].options())) {
      adam->eps(1e-8 / std::sqrt(1 - std::pow(0.999, found.epoch)));
    }
    const torch::Tensor loss = dense_loss(data, dense, weight, as_longs(data.splits.train));
    EXPECT_NEAR(found.loss, loss.item<double>(), 1e-4);
    loss.backward();
    if (options.clip > 0) torch::nn::utils::clip_grad_norm_({weight, dense.weight}, options.clip);
    for (const auto& optimizer : {of_model.get(), of_table.get()}) {
      optimizer->step();
      optimizer->zero_grad();
    }
  }
  EXPECT_TRUE(close(trainer.table()->vectors(data), dense.vectors()));
}

TEST_P(Tables, OneBatchOfTheWholeGraphTrainsAsADenseEmbedding) {
  const std::vector<std::function<void(TrainOptions&)>> variants{
      [](TrainOptions& options) { options.embedding.lr = 0.05; },
      [](TrainOptions& options) { options.optimizer = Optimizer::kSgd, options.lr = 0.2; },
      [](TrainOptions& options) {
        options.optimizer = Optimizer::kSgd, options.lr = 0.2, options.momentum = 0.9;
        options.clip = 0.1, options.weight_decay = 0.1;
      }};
  for (const Inputs inputs : kEveryInput) {
    for (size_t variant = 0; variant < variants.size(); ++variant) {
      SCOPED_TRACE(fmt::format("inputs {}, variant {}", static_cast<int>(inputs), variant));
      TrainOptions options = table_batches(4);
      options.method = Method::kFull;
      options.eval_every = 0;
      variants[variant](options);
      expect_dense_training(id_problem(inputs), options);
    }
  }
}

// The formulas of torch.optim.SparseAdam, applied where `touched` is 1.
struct MaskedAdam {
  void step(const torch::Tensor& weight, const torch::Tensor& touched, double lr) {
    const torch::NoGradGuard no_gradients;
    const torch::Tensor gradient = std::exchange(weight.mutable_grad(), torch::Tensor());
    mean = mean + (touched * 0.1 * (gradient - mean));
    square = square + (touched * 0.001 * (gradient.square() - square));
    ++steps;
    const double rate = lr * std::sqrt(1 - std::pow(0.999, steps)) / (1 - std::pow(0.9, steps));
    weight.sub_(touched * rate * mean / (square.sqrt() + 1e-8));
  }

  torch::Tensor mean = torch::zeros({});
  torch::Tensor square = torch::zeros({});
  int steps = 0;
};

TEST_P(Tables, AnOwnLoopUpdatesOwnAndHaloRowsAsSparseAdamDoes) {
  for (const Inputs inputs : kEveryInput) {
    SCOPED_TRACE(static_cast<int>(inputs));
    const Dataset data = id_problem(inputs);
    const TrainOptions options = table_batches(1);
    const Partition parts = metis(data.graph, 6);
    const Dataset permuted = permute(data, parts);
    const auto table = std::make_shared<EmbeddingTable>(permuted, options);
    const SubgraphLoader loader(clustered(permuted, parts.clusters, table),
                                {.prefetch = 2, .accelerator = test_accelerator()});
    const auto model = summing_model(input_width(data, options));
    const torch::Tensor weight = model->weight.detach().clone();
    model->attach(loader);
    TableOptimizer optimizer(table, options);
    const DenseTable dense(data, *table);
    MaskedAdam adam;

    for (Batch& batch : loader.epoch(1)) {
      const torch::Tensor scores = model->forward(batch).index_select(0, batch.train_rows);
      torch::cross_entropy_loss(scores, batch.train_labels).backward();
      optimizer.step(batch);

      const torch::Tensor nodes = batch.graph.node_ids().cpu();
      dense_loss(data, dense, weight, nodes.index_select(0, batch.train_rows.cpu())).backward();
      const torch::Tensor rows = dense.index.index_select(0, nodes).flatten();
      const torch::Tensor touched = torch::zeros({dense.weight.size(0), 1}).index_fill_(0, rows, 1);
      ASSERT_GT(batch.graph.num_halo(), 0);
      adam.step(dense.weight, touched, options.rate());
      ASSERT_TRUE(close(table->vectors(data), dense.vectors()));
    }
  }
}

TEST_P(Tables, EveryReadyModelGivesGradientToOwnAndHaloRows) {
  const Dataset data = id_problem(Inputs::kNone);
  const Partition parts = metis(data.graph, 3);
  const Dataset permuted = permute(data, parts);
  const auto graph = clustered(permuted, parts.clusters,
                               std::make_shared<EmbeddingTable>(permuted, table_batches(1)));
  for (const std::string& name : ready_models().names()) {
    SCOPED_TRACE(name);
    torch::manual_seed(0);
    const auto model = ready_models().make({.name = name}, {kDim, kClasses});
    const SubgraphLoader loader(graph,
                                {.edges = model->edge_rules(), .accelerator = test_accelerator()});
    model->attach(loader);
    for (Batch& batch : loader.epoch(1)) {
      model->forward(batch).square().sum().backward();
      const torch::Tensor sizes = batch.transit->learned.values.grad().cpu().abs().sum(1);
      const torch::Tensor by_node = sizes.index_select(0, as_longs(*batch.transit->learned.places));
      EXPECT_GT(by_node.slice(0, 0, batch.graph.num_own()).median().item<float>(), 0);
      EXPECT_GT(by_node.slice(0, batch.graph.num_own()).max().item<float>(), 0);
    }
  }
}

TEST_P(Tables, ABatchThatWasKeptDoesNotUndoTheStepsSince) {
  const Dataset data = id_problem(Inputs::kNone);
  TrainOptions options = table_batches(1);
  options.optimizer = Optimizer::kSgd;
  const auto table = std::make_shared<EmbeddingTable>(data, options);
  const SubgraphLoader loader(clustered(data, {.offsets = {0, data.num_nodes()}}, table),
                              {.accelerator = test_accelerator()});
  const torch::Tensor before = table->vectors(data);
  std::vector<Batch> batches;
  for (const int epoch : {1, 2}) {
    for (Batch& batch : loader.epoch(epoch)) batches.push_back(std::move(batch));
  }
  TableOptimizer optimizer(table, options);
  for (Batch& batch : batches) {
    batch.x.own().sum().backward();
    optimizer.step(batch);
  }
  EXPECT_TRUE(close(table->vectors(data), before - (2 * options.rate())));
}

TEST(TableRowsAtFirst, FollowFromTheSeedAndTheUsersIdAlone) {
  for (const Inputs inputs : {Inputs::kNone, Inputs::kIds}) {
    const Dataset data = id_problem(inputs, 300);
    const torch::Tensor rows = EmbeddingTable(data).vectors(data);
    const Dataset permuted = permute(data, metis(data.graph, 7));
    EXPECT_TRUE(EmbeddingTable(permuted).vectors(data).equal(rows));
    EXPECT_TRUE(EmbeddingTable(id_problem(inputs, 600)).vectors(data).equal(rows));
    EXPECT_FALSE(EmbeddingTable(data, {.seed = 1}).vectors(data).equal(rows));
    const torch::Tensor first = rows.narrow(1, 0, 128);
    EXPECT_NEAR(first.std().item<double>(), 0.1, 0.01);
    EXPECT_NEAR(first.mean().item<double>(), 0, 0.01);
  }
}

TEST(TableIds, NodesAreMatchedByNameAndUnseenOnesGetZeros) {
  const Dataset numbered = id_problem(Inputs::kNone);  // 0, 1, ... 59
  const Dataset named = with_names(numbered, 30, 2);   // 30, 32, ... 148
  const torch::Tensor shared = EmbeddingTable(numbered).vectors(numbered).slice(0, 30, 60, 2);

  const torch::Tensor of_named = EmbeddingTable(numbered).vectors(named);
  EXPECT_TRUE(of_named.narrow(0, 0, 15).equal(shared));
  EXPECT_EQ(of_named.narrow(0, 15, 45).count_nonzero().item<int64_t>(), 0);
  const torch::Tensor of_numbered = EmbeddingTable(named).vectors(numbered);
  EXPECT_TRUE(of_numbered.slice(0, 30, 60, 2).equal(shared));
  EXPECT_EQ(of_numbered.count_nonzero().item<int64_t>(), shared.numel());
  EXPECT_TRUE(
      EmbeddingTable(named).vectors(with_names(numbered, 0, 2)).narrow(0, 15, 15).equal(shared));
}

TEST(TableIds, AllColumnsShareOneTableAndAMissingIdIsZerosWithoutAWarning) {
  Dataset data{.name = "three nodes", .graph = paths({3})};
  data.id_features = {2, {INT64_MAX, 0, 0, IdFeatures::kMissing, 0, INT64_MAX}};
  const auto table = std::make_shared<EmbeddingTable>(data);
  const torch::Tensor rows = table->vectors(data).view({6, -1});
  EXPECT_EQ(table->state()->shape().rows, 2);
  EXPECT_TRUE(rows[0].equal(rows[5]) && rows[1].equal(rows[2]) && !rows[0].equal(rows[1]));
  EXPECT_EQ(rows[3].count_nonzero().item<int64_t>(), 0);

  std::string notices;
  const Clusters whole{.offsets = {0, 3}};
  clustered(data, whole, table, collect_notices(notices));
  EXPECT_EQ(notices, "");
  data.id_features.values = {0, 0, 77, 77, 0, 78};
  clustered(data, whole, table, collect_notices(notices));
  EXPECT_THAT(notices,
              ::testing::MatchesRegex("warning: in three nodes, 2 of 3 .* such as 77;[^\n]*\n"));
}

TEST(TableIds, RefusesWhatWouldLoseThem) {
  Dataset data = id_problem(Inputs::kDenseAndIds);
  const Clusters whole{.offsets = {0, data.num_nodes()}};
  EXPECT_THAT([&] { clustered(data, whole); }, Refuses("id features", "EmbeddingTable"));
  EXPECT_THAT([&] { clustered(id_problem(Inputs::kNone), whole); }, Refuses("no node features"));
  EXPECT_THAT([&] { EmbeddingTable(data).vectors(id_problem(Inputs::kNone)); },
              Refuses("0 id features", "learned for 2"));
  EXPECT_THAT([&] { input_width(data, {.embedding = {.dim = 0}}); }, Refuses("embedding-dim"));
  std::ranges::fill(data.id_features.values, IdFeatures::kMissing);
  EXPECT_THAT([&] { table_trainer(data, table_batches(1)); }, Refuses("0 different ids"));
}

}  // namespace
}  // namespace hindsight::test
