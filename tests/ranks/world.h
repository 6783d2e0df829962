#pragma once

#include <hindsight/engine/graph/graph_wiring.h>
#include <hindsight/engine/prepare/prepared_run.h>
#include <hindsight/engine/ranks/shard.h>
#include <hindsight/engine/train/run_request.h>
#include <hindsight/runtime/modules.h>
#include <hindsight/runtime/rank_group.h>
#include <hindsight/tests/engine/problems.h>

// Every rank runs the same tests in the same order. A test may therefore leave early only on all
// of them, and its reference is a run that each rank makes alone.

namespace hindsight::test {

const Ranks& world();

inline TrainOptions on_all_ranks(TrainOptions options) {
  options.ranks = world();
  return options;
}

/// What a Trainer would prepare.
inline PreparedRun prepared_for(ScalableGNN& model, const Dataset& data,
                                const TrainOptions& options) {
  const GraphSource source = as_source(data);
  return prepare_for_training(model, source, checked_request(&model, source, options));
}

/// Twelve clusters in three steps.
inline TrainOptions three_steps(int64_t epochs) {
  TrainOptions options = small_batches(epochs);
  options.parts = 12;
  options.batch_size = 4;
  options.threads = 1;
  options.embedding.dim = 5;
  return options;
}

/// The same from samples, with a fan-out that tells the hops apart.
inline TrainOptions sampled_steps(int64_t epochs) {
  TrainOptions options = three_steps(epochs);
  options.method = Method::kNeighbor;
  options.batch_size = 13;
  options.sampling.fanout = {3, 1, 2};
  return options;
}

/// The first rank's new folder.
class SharedFolder {
 public:
  SharedFolder() {
    const std::string own = own_.path().string();
    name_.assign(own.begin(), own.end());
    world().together().broadcast(name_);
  }
  SharedFolder(const SharedFolder&) = delete;
  SharedFolder& operator=(const SharedFolder&) = delete;
  ~SharedFolder() { world().together().barrier(); }

  std::filesystem::path operator/(const std::string& name) const {
    return std::filesystem::path(name_.begin(), name_.end()) / name;
  }

 private:
  ScratchFolder own_;
  std::vector<char> name_;
};

/// The batches of all ranks in an epoch, step by step.
inline std::vector<std::vector<ClusterGroup>> groups_on_all_ranks(const ClusterBatches& plan,
                                                                  int64_t epoch) {
  std::vector<std::vector<ClusterGroup>> steps;
  for (const ClusterGroup& own : plan.groups(epoch)) {
    steps.emplace_back();
    world().together().gather(own).for_each([&](std::span<const int32_t> group) {
      if (!group.empty()) steps.back().emplace_back(group.begin(), group.end());
    });
  }
  return steps;
}

/// One process's loader of all of `data`, in the clusters that the ranks have.
inline SubgraphLoader whole_loader(const Dataset& data, const SubgraphLoader& divided) {
  Partition partition{divided.graph()->clusters, divided.graph()->user_ids};
  partition.new_id.resize(data.num_nodes());
  for (NodeId node = 0; node < data.num_nodes(); ++node)
    partition.new_id[partition.old_id[node]] = node;
  return loader_of(data, partition,
                   {.batch_size = data.num_nodes(), .edges = divided.options().edges});
}

inline BatchRange batches_of(const SubgraphLoader& whole, const std::vector<ClusterGroup>& groups) {
  return EvalSubgraphLoader(whole).batches(
      std::ssize(groups), [whole, groups](int64_t i) { return whole.grouping().nodes(groups[i]); },
      EvalSubgraphLoader::Contents::kWithFeatures);
}

/// All parameters and buffers in a row.
inline torch::Tensor state_of(const torch::nn::Module& model) {
  std::vector<torch::Tensor> parts;
  for (const auto& tensors : {model.parameters(), model.buffers()}) {
    for (const torch::Tensor& tensor : tensors)
      parts.push_back(tensor.detach().cpu().to(torch::kFloat).flatten());
  }
  return torch::cat(parts);
}

inline bool same_on_all_ranks(const torch::Tensor& values) {
  const torch::Tensor plain = values.cpu().contiguous();
  return world().together().agree(
      {static_cast<const char*>(plain.const_data_ptr()), plain.nbytes()});
}

/// What a run leaves.
struct Outcome {
  TrainResult result;
  torch::Tensor state;
  torch::Tensor scores;

  std::vector<double> losses() const { return losses_of(result); }
};

inline Outcome outcome_of(const std::string& model_name, const Dataset& data,
                          const TrainOptions& options,
                          std::map<std::string, std::string> settings = {}) {
  const auto model =
      ready_model_with(model_name, std::move(settings), {input_width(data, options), kClasses});
  Trainer trainer(model, as_source(data), options);
  TrainResult result = trainer.fit();
  return {std::move(result), state_of(*model), trainer.predict()};
}

inline void expect_identical(const Outcome& actual, const Outcome& expected) {
  EXPECT_EQ(actual.losses(), expected.losses());
  EXPECT_TRUE(actual.state.equal(expected.state));
  EXPECT_TRUE(actual.scores.equal(expected.scores));
}

/// But for the order of sums.
inline void expect_alike(const Outcome& actual, const Outcome& expected) {
  EXPECT_THAT(actual.losses(),
              ::testing::Pointwise(::testing::DoubleNear(1e-4), expected.losses()));
  EXPECT_TRUE(close(actual.state, expected.state));
  EXPECT_TRUE(close(actual.scores, expected.scores));
}

}  // namespace hindsight::test
