// A step that an accelerator replays must give the bits of one that the model computes.

#include <hindsight/tests/engine/problems.h>
#include <hindsight/tests/support/stand_in_tensors.h>

namespace hindsight::test {
namespace {

using Replays = DeviceTest;
HINDSIGHT_TEST_ON(Replays, "stand_in", "cuda");

using CountedReplays = DeviceTest;
HINDSIGHT_TEST_ON(CountedReplays, "stand_in");

constexpr int64_t kReplayEpochs = 5;
constexpr int64_t kReplayBatches = 3;
// The first epoch is plain, and the second is recorded.
constexpr int64_t kAllReplays = (kReplayEpochs - 2) * kReplayBatches;

TrainOptions fixed_batches() {
  require_repeatable_bits();
  TrainOptions options = small_batches(kReplayEpochs);
  options.batching = Batching::kFixed;
  return options;
}

using ModelMaker = std::function<std::shared_ptr<ScalableGNN>()>;
using Meddling = std::function<void(ScalableGNN& model, int64_t epoch)>;

// Returns how often the stand-in has replayed a step.
int64_t expect_plain_bits(const ModelMaker& make, const Dataset& data, TrainOptions options,
                          const Meddling& meddle = {}) {
  const auto train = [&](bool replay) {
    const std::shared_ptr<ScalableGNN> model = make();
    options.replay_steps = replay;
    options.on_epoch = [&](const EpochReport& report) {
      if (meddle) meddle(*model, report.epoch);
    };
    Trainer trainer(model, data, options);
    const std::vector<double> losses = losses_of(trainer.fit());
    return std::pair(losses, trainer.predict());
  };
  const int64_t before = stand_in_replays();
  const auto [losses, scores] = train(false);
  EXPECT_EQ(stand_in_replays(), before);
  const auto [replayed_losses, replayed_scores] = train(true);
  EXPECT_EQ(replayed_losses, losses);
  EXPECT_TRUE(replayed_scores.equal(scores));
  return stand_in_replays() - before;
}

ModelMaker with_dropout(const std::string& name, std::map<std::string, std::string> more = {}) {
  more.insert({{"dropout", "0.3"}, {"input-dropout", "0.2"}});
  return [=] { return ready_model_with(name, more); };
}

TEST_P(Replays, OfEveryReadyModelGiveThePlainBits) {
  int variant = 0;
  for (const std::string name : {"sage", "gcn", "gin", "gat", "appnp", "gcn2", "pna", "sage-jk"}) {
    SCOPED_TRACE(name);
    TrainOptions options = fixed_batches();
    options.history.gradients = variant % 2 == 0;
    options.average_weights = variant % 3 == 0;
    options.clip = variant % 3 == 1 ? 0.1 : 0;
    options.precision = variant % 4 == 2 ? Precision::kBf16 : Precision::kFp32;
    const Dataset data = random_problem(variant, {.sparse = variant % 4 == 1});
    const int64_t replays = expect_plain_bits(with_dropout(name), data, options);
    EXPECT_EQ(replays, test_device().is_cuda() ? 0 : kAllReplays);
    ++variant;
  }
}

TEST_P(Replays, OfOtherLossesAndOfTheWholeGraphGiveThePlainBits) {
  const ModelMaker noisy = with_dropout("sage", {{"lipschitz", "1"}, {"batch-norm", "true"}});
  TrainOptions options = fixed_batches();
  options.balance_classes = true;
  options.optimizer = Optimizer::kSgd;
  options.momentum = 0.9;
  expect_plain_bits(noisy, random_problem(), options);
  options.method = Method::kFull;
  expect_plain_bits(noisy, random_problem(0, {.multi_label = true}), options);
}

// It counts the calls of its layer, which a replay leaves out.
class Declared : public ScalableGNN {
 public:
  explicit Declared(std::string_view purpose) : ScalableGNN({}), purpose_(purpose) {
    torch::manual_seed(0);
    weight_ = register_parameter("weight", torch::randn({kFeatures, kClasses}));
    allow_replay();
  }

  torch::Tensor forward_layer(int /*layer*/, const Embeddings& x, const Subgraph& /*graph*/,
                              LayerState& state) override {
    if (!is_training()) return x.own().mm(weight_);
    ++steps;
    return add_noise(x.own(), 1, state.next_key().with(purpose_)).mm(weight_);
  }

  int64_t steps = 0;

 private:
  std::string_view purpose_;
  torch::Tensor weight_;
};

struct Derived : Declared {
  using Declared::Declared;
};

template <typename Model>
int64_t computed_steps(std::string_view purpose) {
  std::shared_ptr<Model> latest;
  expect_plain_bits([&] { return latest = std::make_shared<Model>(purpose); }, random_problem(),
                    fixed_batches());
  return latest->steps;
}

TEST_P(Replays, NeedTheWordOfTheVeryClassAndKeysThatTheyCanRenew) {
  const int64_t all = computed_steps<Derived>("");
  EXPECT_GE(all, kReplayEpochs * kReplayBatches);
  EXPECT_LT(computed_steps<Declared>(""), all - kReplayBatches);
  EXPECT_EQ(computed_steps<Declared>("a key of its own"), all);
}

TEST_P(Replays, FollowWhatACallbackDoesToTheWeights) {
  const std::vector<std::function<void(torch::Tensor&)>> changes{
      [](torch::Tensor& weight) { weight.set_data(weight.detach() * 2); },
      [](torch::Tensor& weight) { weight.set_requires_grad(false); },
      [](torch::Tensor& weight) {
        weight.register_hook([](const torch::Tensor& grad) { return -grad; });
      }};
  for (const auto& change : changes) {
    expect_plain_bits(with_dropout("sage"), random_problem(), fixed_batches(),
                      [&](ScalableGNN& model, int64_t epoch) {
                        if (epoch == 3) change(model.parameters().front());
                      });
  }
}

TEST_P(Replays, WaitWhileSomebodyKeepsAResultOfTheWeights) {
  torch::Tensor kept;
  const Meddling keep = [&](ScalableGNN& model, int64_t) { kept = model.parameters()[0].norm(); };
  EXPECT_EQ(expect_plain_bits(with_dropout("sage"), random_problem(), fixed_batches(), keep), 0);
}

TEST_P(CountedReplays, AreLeftOutWhereAStepNeedsTheHost) {
  const auto replays = [](const ModelMaker& make, const std::function<void(TrainOptions&)>& set) {
    TrainOptions options = fixed_batches();
    set(options);
    return expect_plain_bits(make, random_problem(), options);
  };
  const ModelMaker sage = with_dropout("sage");
  EXPECT_EQ(replays(with_dropout("gcn", {{"edge-dropout", "0.2"}}), [](TrainOptions&) {}), 0);
  EXPECT_EQ(replays(sage, [](TrainOptions& o) { o.history.place = Place::kPinned; }), 0);
  const auto empty_but_on_the_host = [](TrainOptions& options) {
    options.method = Method::kFull;
    options.history.place = Place::kRam;
  };
  EXPECT_EQ(replays(sage, empty_but_on_the_host), 0);
  EXPECT_EQ(replays(sage, [](TrainOptions& o) { o.storage.graph_on_device = false; }), 0);
  EXPECT_EQ(replays(sage, [](TrainOptions& o) { o.batching = Batching::kRegroup; }), 0);
  EXPECT_EQ(replays(sage, [](TrainOptions& o) { o.profile = true; }), 0);
  const Loss own = [](const torch::Tensor& scores, const torch::Tensor&) { return scores.mean(); };
  EXPECT_EQ(replays(sage, [&](TrainOptions& o) { o.loss = own; }), 0);
}

}  // namespace
}  // namespace hindsight::test
