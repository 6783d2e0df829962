// The manual's C++ samples, each with what its page takes for granted.

#include <cstdlib>
#include <fstream>

#include <torch/optim/adam.h>

#include <hindsight/cli/cli.h>
#include <hindsight/engine/checkpoint/trained_graph.h>
#include <hindsight/models/hindsight.h>
#include <hindsight/tests/support/test_support.h>

namespace hindsight::test {
namespace {

#include <samples/writing-a-model-1.inc>

// Of one layer with the penalty and one with messages.
class Fragments : public ScalableGNN {
 public:
  explicit Fragments(int64_t in, int64_t out)
      : ScalableGNN({.history_widths = {8}, .edges = {.attributes = true}}),
        mlp_(register_module("mlp", Mlp(in, 8, 8))),
        edge_(register_module("edge", Linear(1, 8))),
        update_(register_module("update", Linear(8, out))) {}

  torch::Tensor forward_layer(int layer, const Embeddings& x, const Subgraph& graph,
                              LayerState& state) override {
    if (layer == 0) {
      const torch::Tensor sum = aggregate(x, graph);
#include <samples/writing-a-model-2.inc>
      return out;
    }
#include <samples/writing-a-model-3.inc>
  }

 private:
  Mlp mlp_;
  Linear edge_;
  Linear update_;
};

#include <samples/writing-a-model-4.inc>

// Guessing scores a quarter on these graphs.
constexpr double kLearned = 0.9;

Dataset easy_graph() {
  return generate_sbm(
      {.nodes = 400, .blocks = 4, .features = 8, .classes = 4, .signal = 1, .label_noise = 0});
}

double accuracy_of(const torch::Tensor& scores, const Dataset& data) {
  return scores.argmax(1).eq(torch::tensor(data.labels.values)).sum().item<double>() /
         data.num_nodes();
}

// Runs in a folder that has the graphs that the samples name.
class Samples : public ::testing::Test {
 protected:
  void SetUp() override {
    std::filesystem::current_path(folder_.path());
    for (const std::string name : {"my", "another"}) {
      std::filesystem::create_directory(name);
      save_npy_folder(easy_graph(), name + "/graph");
    }
    torch::manual_seed(0);
  }
  void TearDown() override { std::filesystem::current_path(before_); }

 private:
  std::filesystem::path before_ = std::filesystem::current_path();
  ScratchFolder folder_;
};

TEST_F(Samples, Readme) {
  // NOLINTNEXTLINE(*-command-processor, *-mt-unsafe): a fixed command
  ASSERT_EQ(std::system("'" HINDSIGHT_README_SAMPLE "' > printed"), 0);
  std::string word;
  double accuracy = 0;
  std::ifstream("printed") >> word >> word >> accuracy;
  EXPECT_GT(accuracy, kLearned);
}

TEST_F(Samples, PenaltyAndMessages) {
  Dataset data = easy_graph();
  const Graph& plain = data.graph;
  data.graph = Graph({plain.offsets().begin(), plain.offsets().end()},
                     {plain.sources().begin(), plain.sources().end()}, {},
                     {.width = 1, .values = std::vector<float>(plain.num_edges(), 1)});
  Trainer trainer(std::make_shared<Fragments>(8, 4), data,
                  {.parts = 8, .batch_size = 4, .epochs = 60, .lr = 0.02});
  EXPECT_GT(trainer.fit().test, kLearned);
}

TEST_F(Samples, OwnCommandLine) {
  std::vector<std::string> words{"mine",     "train", "my/graph", "--reduce", "max",
                                 "--epochs", "2",     "--out",    "run"};
  std::vector<char*> argv;
  argv.reserve(words.size());
  for (std::string& word : words) argv.push_back(word.data());
  ASSERT_EQ(main(static_cast<int>(argv.size()), argv.data()), 0);
  EXPECT_EQ(read_trained_graph("run/checkpoint").epochs, 2);
}

TEST_F(Samples, Trainer) {
#include <samples/writing-a-model-5.inc>
  EXPECT_GT(result.test, kLearned);
  EXPECT_GT(accuracy_of(scores, data), kLearned);
  EXPECT_GT(elsewhere.at("accuracy"), kLearned);
}

TEST_F(Samples, OwnLoop) {
  const Dataset data = easy_graph();
  const auto model = std::make_shared<MySage>(8, 16, 4);
#include <samples/porting-from-pygas-1.inc>
  EXPECT_GT(accuracy_of(model->infer(eval_loader), data), kLearned);
  EXPECT_EQ(loader.num_batches(), 4);

#include <samples/porting-from-pygas-2.inc>
  int64_t seeds = 0;
  for (Batch& batch : samples.epoch(1)) seeds += model->forward(batch).size(0);
  EXPECT_EQ(seeds, std::ssize(data.splits.train));
}

TEST_F(Samples, LearnedTable) {
  Dataset data = easy_graph();
  data.features = {};
  const TrainOptions options;
  const Partition parts = metis(data.graph, 16);
  const auto model = std::make_shared<MySage>(input_width(data, options), 16, 4);
  torch::optim::Adam optimizer(model->parameters());
  const int epoch = 1;
#include <samples/embeddings-1.inc>
  EXPECT_FALSE(table->vectors(data).equal(EmbeddingTable(permuted, options).vectors(data)));
}

TEST_F(Samples, Ranks) {
  const auto model = std::make_shared<MySage>(8, 16, 4);
#include <samples/distributed-1.inc>
  EXPECT_GT(result.test, kLearned);
}

}  // namespace
}  // namespace hindsight::test
